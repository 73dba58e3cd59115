"""The client for games in Python. A game's interpreter may be old and has none of our dependencies, so this package
keeps to the standard library of Python 3.10. The server uses its conditions and snapshots too."""
