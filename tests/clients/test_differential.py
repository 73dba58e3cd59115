"""Every core plays the same generated steps and conditions, and must give the same trace."""

import random
import shutil
from contextlib import AsyncExitStack
from pathlib import Path

import msgspec
import pytest
from playbridge.fakes import Game, command, tcp_game
from playbridge.fakes.client import GameAdapter
from playbridge.playtest.session.driver import drive
from playbridge.playtest.session.games import open_games
from playbridge.playtest.session.project import Project
from playbridge.protocol.messages import Watch
from playbridge.protocol.steps import Step
from support import need_program, write_config
from web.browser import need_browser, page

HERE = Path(__file__).parent
WATCH = Watch([("world",)], 60, 20, each=True)
FIELDS = ["hp", "x", "name"]
# Lua has no null in a table, and no empty object.
SCALARS = [0, 1, 2, -3, 0.5, 1e300, True, False, "", "a", "hp", "é日"]


class EchoGame(Game):
    size = (800, 600)

    def load(self):
        return {"world": {"updates": 0, "events": [], "data": 0}}

    def note(self, event):
        world = self.state["world"]
        world["events"].append(f"{event}@{world['updates']}")

    def update(self):
        self.state["world"]["updates"] += 1

    def key_down(self, key):
        self.note(f"+{key}")

    def click(self, button):
        self.note("+{} {:.0f},{:.0f}".format(button, *self.pointer))

    def text(self, character):
        self.note(character)

    @command
    def echo(self, **args):
        return args

    @command
    def fail(self):
        raise RuntimeError("on purpose")

    @property
    def commands(self):
        return super().commands | {"load": lambda data: self.state["world"].update(data=data, events=["load"])}


@pytest.fixture
async def play_everywhere(tmp_path, monkeypatch):
    """Plays on each core, demands one trace of all, and gives it."""
    need_program("love")
    need_browser()
    change = GameAdapter.key

    def note_releases(self, name, down):
        if not down:
            self.game.note(f"-{name.removeprefix('mouse.')}")
        return change(self, name, down)

    monkeypatch.setattr(GameAdapter, "key", note_releases)
    shutil.copytree(HERE / "echo_game", tmp_path / "lua")
    (tmp_path / "js").mkdir()
    page(tmp_path / "js", (HERE / "echo_game.js").read_text(encoding="utf-8"))
    async with AsyncExitStack() as stack:
        fake = await stack.enter_async_context(tcp_game(EchoGame(), paused=True))
        write_config(tmp_path, python={"engine": "fake", "port": fake.port}, lua={"root": "lua"}, js={"root": "js"})
        games = await stack.enter_async_context(open_games(Project(tmp_path)))
        running = {"python": await games.game(await games.config("python"))}
        for name in ("lua", "js"):
            running[name] = await games.launch(await games.config(name), seed=1, headless=True)

        async def play(*steps, **options):
            traces = {}
            for name, game in running.items():
                async with drive(game, "test", changes=True) as driver:
                    await driver.identify()
                    played = await driver.play(msgspec.convert(steps, list[Step]), watch=WATCH, **options)
                if played.failure:
                    played.failure.message = ""  # each core has its own words
                traces[name] = msgspec.to_builtins(played)
            assert traces["lua"] == traces["python"], (steps, options)
            assert traces["js"] == traces["python"], (steps, options)
            return traces["python"]

        yield play


def load(data):
    return {"call": "load", "args": {"data": data}}


async def test_what_the_cores_once_disagreed_on(play_everywhere):
    for things in ({"a": {"x": 1}, "b": {"hp": 0}}, [{"x": 1}, {"hp": 0}]):
        trace = await play_everywhere(load(things), {"expect": "any(t.hp == 0 for t in world.data)"})
        assert "failure" not in trace
        trace = await play_everywhere({"expect": "any(t.hp == 1 for t in world.data)"})
        assert trace["failure"]["code"] == "no-path"

    trace = await play_everywhere({"wait": 1}, {"press": "spcae"}, paused=False)
    assert [trace["paused"], trace["frame"], trace["failure"]] == [True, 0, {"step": 1, "code": "bad-step"}]

    trace = await play_everywhere({"call": "echo", "args": {"items": [*range(150)]}})
    assert trace["steps"][0]["result"] == {"items": [*range(150)]}

    trace = await play_everywhere({"down": "a"}, {"up": "a"}, {"down": "a"}, {"press": "a"})
    assert trace["frame"] == 1


def data(rng, depth=3):
    if not depth or (depth < 3 and rng.random() < 0.3):
        return rng.choice(SCALARS)
    if rng.random() < 0.4:
        return [data(rng, depth - 1) for _ in range(rng.randint(1, 3))]
    return {name: data(rng, depth - 1) for name in rng.sample(FIELDS, rng.randint(1, 3))}


def path(rng, root="world.data"):
    return root + "".join(rng.choice([".hp", ".x", ".name", "[0]", "[1]"]) for _ in range(rng.randint(0, 2)))


def value(rng, roots, depth):
    makers = [lambda: repr(rng.choice(SCALARS)), lambda: path(rng, roots[-1]), lambda: "world.updates"]
    if depth:
        makers += [
            lambda: f"({value(rng, roots, depth - 1)} {rng.choice('+-*/%')} {value(rng, roots, depth - 1)})",
            lambda: f"{rng.choice(['len', 'abs', '-'])}({value(rng, roots, depth - 1)})",
        ]
    return rng.choice(makers)()


def condition(rng, roots=("world.data",), depth=2):
    signs = ["==", "!=", "==", "!=", "<", ">=", "in"]
    makers = [
        lambda: f"{value(rng, roots, depth)} {rng.choice(signs)} {value(rng, roots, 0)}",
        lambda: f"exists({path(rng, rng.choice(roots))})",
        lambda: value(rng, roots, 0),
    ]
    if depth:
        item = f"item{depth}"
        test = condition(rng, (*roots, item), depth - 1)
        makers += [
            lambda: f"({condition(rng, roots, depth - 1)}) {rng.choice(['and', 'or'])} {condition(rng, roots, 0)}",
            lambda: f"not ({condition(rng, roots, depth - 1)})",
            *[lambda: f"{rng.choice(['all', 'any'])}({test} for {item} in {path(rng, roots[-1])})"] * 2,
        ]
    return rng.choice(makers)()


def step(rng):
    key, point = rng.choice(["a", "b", "KeyA", "mouse.left"]), [rng.randint(1, 99), rng.randint(1, 99)]
    inputs = [{"press": key}, {"down": key}, {"up": key}, {"hold": key, "frames": 2}, {"wait": rng.randint(0, 2)}]
    others = [
        {"click": point, "button": rng.choice(["left", "right"])},
        {"move": point},
        {"text": "xé"},
        {"until": f"world.updates % 4 == 0 or {condition(rng)}", "frames": 2},
        {"set": path(rng), "value": data(rng, 1)},
        {"call": "echo", "args": {"data": data(rng)}},
    ]
    return rng.choice([*inputs * 6, *others * 3, {"call": "fail"}, {"press": "no such key"}])


async def test_generated_steps_and_conditions(play_everywhere):
    rng, outcomes = random.Random(12), set()
    for _ in range(120):
        await play_everywhere(load(data(rng)))
        invariants = [rng.choice(["len(world.events) < 7", condition(rng)])] if rng.random() < 0.3 else []
        traces = [await play_everywhere(*(step(rng) for _ in range(8)), invariants=invariants)]
        traces += [await play_everywhere({"expect": condition(rng)}) for _ in range(6)]
        outcomes |= {trace.get("failure", {}).get("code") for trace in traces}
    failures = {"bad-step", "bad-type", "expect-failed", "game-error", "invariant-broken", "no-path", "until-expired"}
    assert outcomes == {None, *failures}
