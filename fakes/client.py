"""A fake game's client: the Python core on a `Game`, or the core less all that the classic games lack."""

from collections.abc import Callable
from typing import Any

import msgspec

from ..clients.python.adapter import Adapter, Refusal
from ..clients.python.classic import run_command
from ..clients.python.client import Client
from ..clients.python.play import Frames
from ..clients.python.values import Json
from ..protocol.errors import Failure
from ..protocol.keys import BUTTONS, standard_key
from ..protocol.paths import Path
from .game import Game

_ALWAYS = ("state", "play", "keys", "set", "pause", "fixed_dt", "seed", "restart", "logs", "errors")


_BUTTONS = {name: name.removeprefix("mouse.") for name in BUTTONS} | {"touch.finger": "touch"}


def _capabilities(game: Game) -> tuple[str, ...]:
    hooks = [
        name
        for name in ("text", "wheel", "screen", "screenshot", "targets")
        if getattr(type(game), name) is not getattr(Game, name)
    ]
    names = (
        *_ALWAYS,
        *hooks,
        *(["pointer", "touch"] if game.size else []),
        *["gamepad"] * game.gamepad,
        *game.extra_capabilities,
    )
    return tuple(name for name in names if name not in game.withheld_capabilities)


class GameAdapter(Adapter):
    def __init__(self, game: Game) -> None:
        self.game = game
        self.log = game.log

    @property
    def frame(self) -> int:
        return self.game.frame

    @property
    def state(self) -> Any:
        return self.game.state

    @property
    def quitting(self) -> bool:
        return self.game.quitting

    @property
    def commands(self) -> dict[str, Callable[..., Any]]:
        return self.game.commands

    def greeting(self) -> Json:
        game = self.game
        return {
            "engine": game.engine,
            "capabilities": _capabilities(game),
            "inputs": game.inputs,
            "size": game.size,
            "dt": game.dt,
        }

    def update(self) -> None:
        self.game.frame += 1
        self.game.update()

    def key(self, name: str, down: bool) -> Any:
        game, bare = self.game, _BUTTONS.get(name, name)
        held, pressed = (game.held, game.key_down) if bare == name else (game.buttons, game.click)
        (held.add if down else held.discard)(bare)
        return pressed(bare) if down else None

    def key_for(self, trigger: str) -> str | None:
        if trigger in self.game.inputs:
            return trigger
        return None if "keys" in self.game.withheld_capabilities else standard_key(trigger)

    def may_miss_release(self, name: str) -> bool:
        return self.game.polls

    def move(self, x: float, y: float, *, touch: bool) -> None:
        self.game.pointer = (x, y)

    def wheel(self, notches: int) -> None:
        self.game.wheel(notches)

    def axis(self, name: str, value: float) -> None:
        self.game.axes[name] = value

    def targets(self) -> list[Json]:
        return [{"label": label, "x": x, "y": y} for label, x, y in self.game.targets()]

    def text(self, character: str) -> None:
        self.game.text(character)

    def after_set(self, path: Path) -> None:
        self.game.after_set(path)

    def screen(self) -> str:
        return self.game.screen()

    def screenshot(self) -> bytes:
        return self.game.screenshot()

    def seed(self, seed: int) -> None:
        self.game.random.seed(seed)

    def restart(self, seed: int) -> None:
        self.game.restart(seed)

    def quit(self) -> None:
        self.game.quit()

    def query(self, query: Json) -> Any:
        try:
            return self.game.query(query)
        except Failure as failure:
            raise Refusal(failure.code, str(failure)) from None
        except msgspec.ValidationError as error:
            raise Refusal("bad-request", str(error)) from None


class _ClassicAdapter(GameAdapter):
    def greeting(self) -> Json:
        return {"capabilities": ()}

    def key_for(self, trigger: str) -> str:
        return super().key_for(trigger) or trigger

    def query(self, query: Json) -> Any:
        return NotImplemented if query["kind"] == "particleConfig" else super().query(query)


class _ClassicClient(Client):
    """It has the quirks of the games that the classic wires come from."""

    def _envelope(self, id: str, query: Any) -> Frames:
        reply = yield from super()._envelope(id, query)
        return {"id": id} if reply["result"].get("error", {}).get("code") == "unsupported" else reply

    def _classic(self, request: Json) -> Frames:
        try:
            reply = yield from run_command(self.adapter, self._input, request)
        except Exception:  # in the example bridge, a hook that raises leaves its request unanswered
            self._log_uncaught()
            return None
        # Lua has one empty table, which its JSON writes as an object.
        return {"lines": {}} if reply == {"lines": []} else reply


def client_for(game: Game, *, classic: bool = False, paused: bool = False, launch: str | None = None) -> Client:
    if classic:
        return _ClassicClient(_ClassicAdapter(game), paused=paused, launch=launch)
    return Client(GameAdapter(game), paused=paused, launch=launch)
