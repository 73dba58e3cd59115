"""The link to GameWorld Painter, a map editor in a browser tab, which takes calls as Server-Sent Events."""
