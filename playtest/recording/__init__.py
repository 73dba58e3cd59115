"""What a recording remembers of a run, and how a later run is held to it.

`samples` reads the game now and then. `series` turns the samples into the history of each value, `format` keeps those
in a few bytes, and `compare` says where a later run leaves them.
"""
