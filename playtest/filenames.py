"""How a playtest's file is known. The pytest plugin asks this of every file, so nothing of playbridge is imported."""

from pathlib import Path

FOLDER = "playtests"
SUFFIX = ".playtest.json"


def is_playtest(path: Path) -> bool:
    """Hidden files are left out: macOS puts a `._` twin beside each file on some disks, and editors their locks."""
    return path.name.lower().endswith(SUFFIX) and not path.name.startswith(".")


def name_of(path: Path) -> str:
    return path.name[: -len(SUFFIX)] if is_playtest(path) else path.stem
