"""The plugin's heavy imports. pytest reads every name in a plugin's own module, which would load them at once."""

lazy from ...protocol.errors import printable
lazy from ..runner import Runner
lazy from ..session.project import Project
lazy from .player import Player, open_player

__all__ = ["Player", "Project", "Runner", "open_player", "printable"]
