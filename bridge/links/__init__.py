"""The ways to a game: we dial its TCP port, or it dials our WebSocket."""
