"""Files, processes, ports and HTTP. Nothing here knows what a game is."""
