"""Options that several commands share."""

import argparse
from pathlib import Path


def add_project(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--project", type=Path, metavar="DIR", help="the game's folder (default: this one)")


def add_toolsets(parser: argparse.ArgumentParser) -> None:
    def names(text: str) -> list[str]:
        return [name for name in text.split(",") if name]

    parser.add_argument("--toolsets", type=names, metavar="A,B", help="play, defold, emptysock, painter, rpg, toolkit")
