"""The MCP server, and one package for each toolset."""
