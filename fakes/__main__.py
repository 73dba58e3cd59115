"""`python -m playbridge.fakes`: one fake game as a process. It follows the launch settings of PROTOCOL.md."""

import argparse
import os
import sys
from contextlib import suppress

import trio

from . import ContractGame, Roguelike, World, tcp_game, websocket_game

_DEFAULT_PORTS = {"tcp": 17890, "websocket": 7777, "lines": 7777}


def _parse() -> argparse.Namespace:
    setting = os.environ.get
    parser = argparse.ArgumentParser(prog="python -m playbridge.fakes", description="Run a fake game until it quits.")
    add = parser.add_argument
    add("game", choices=("roguelike", "world", "contract"))
    add("--wire", choices=_DEFAULT_PORTS, help="default: websocket for the world, tcp for the others")
    add("--port", type=int, default=setting("PLAYBRIDGE_PORT"), help="default: the wire's usual port; 0: any free one")
    add("--host", choices=("127.0.0.1", "::1"), default="127.0.0.1")
    add("--classic", action="store_true", help="be a classic game, with no play commands")
    add("--fps", type=float, default=60, help="0: no clock, and instant answers")
    add("--seed", type=int, default=setting("PLAYBRIDGE_SEED", "0"))
    add("--paused", action="store_true", default=setting("PLAYBRIDGE_PAUSED") == "1")
    add("--entities", type=int, default=0, help="how many entities the world lists")
    add("--no-bug", action="store_true", help="fix the roguelike's shop")
    options = parser.parse_args()
    options.wire = options.wire or ("websocket" if options.game == "world" else "tcp")
    options.port = _DEFAULT_PORTS[options.wire] if options.port is None else options.port
    if not 0 <= options.port <= 65535 or not 0 <= options.fps <= 100_000:
        parser.error("--port goes from 0 to 65535, and --fps from 0 to 100000")
    return options


async def _run(options: argparse.Namespace) -> None:
    match options.game:
        case "roguelike":
            game = Roguelike(options.seed, bug=not options.no_bug)
        case "world":
            game = World(options.seed, entities=options.entities)
        case _:
            game = ContractGame(options.seed)
    settings = {name: getattr(options, name) for name in ("host", "classic", "fps", "paused")}
    settings["launch"] = os.environ.get("PLAYBRIDGE_LAUNCH")
    if options.wire == "tcp":
        settings["password"] = os.environ.get("PLAYBRIDGE_PASSWORD")
        running, doing = tcp_game(game, options.port, **settings), "listening on"
    else:
        running, doing = websocket_game(game, options.port, lines=options.wire == "lines", **settings), "dialling"
    async with running as fake:
        print(f"bridge {doing} {fake.port}", flush=True)
        await fake.wait_until(lambda: fake.exited)


if __name__ == "__main__":
    try:
        with suppress(KeyboardInterrupt):
            trio.run(_run, _parse())
    except OSError as error:
        sys.exit(f"The fake game cannot run: {error}")
