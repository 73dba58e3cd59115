"""What runs inside a game: one core for each language. An engine's adapter joins a core to that engine."""

from pathlib import Path

LUA = Path(__file__).with_name("lua")
JS = Path(__file__).with_name("js")
