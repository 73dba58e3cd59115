"""The MCP server: the hub, arguments, replies, jobs and transports."""
