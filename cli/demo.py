"""`playbridge demo`. Only the requests are written here: every reply comes from a real server, in a child process."""

import argparse
import json
import os
import re
import shutil
import sys
import tempfile
import textwrap
import time
from pathlib import Path
from typing import Any

import trio
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.stdio import stdio_client

from ..bridge.config import TOML
from ..bridge.system.tasks import ungrouped
from ..playtest import file
from ..playtest.filenames import name_of
from ..playtest.session.project import Project
from ..protocol.codec import dumps
from ..protocol.errors import Failure
from .console import Console
from .report import SUFFIX, write_report

SEED = 1
INVARIANT = "player.gold >= 0"
# Far more than the search needs on a slow machine. It stops at its first finding.
SEARCH_SECONDS = 30
_WIDTH = 100


def configure(parser: argparse.ArgumentParser) -> None:
    summary = "where the report and the playtest go (default: a new temporary folder)"
    parser.add_argument("--out", type=Path, metavar="DIR", help=summary)


def _require(holds: object, what: str) -> None:
    if not holds:
        raise Failure("demo-failed", f"The demo failed: {what}.")


class _Agent:
    """Calls tools, and shows both sides. All that it adds is ASCII, which any console can show."""

    def __init__(self, client: Client, console: Console) -> None:
        self._client = client
        self._console = console

    def chapter(self, title: str) -> None:
        self._console.say("", title)

    def tell(self, *lines: str) -> None:
        self._console.say(*(f"     {line}" for line in lines))

    def _show(self, mark: str, text: str) -> None:
        """JSON, broken into lines between its members."""
        lines = [f"  {mark} "]
        for member in re.split(r'(?<=,)(?=["{])', text):
            if len(lines[-1]) + len(member) > _WIDTH:
                lines.append("     ")
            lines[-1] += member
        self._console.say(*lines)

    async def call(self, tool: str, arguments: dict[str, Any], *show: str, fails: str | None = None) -> dict[str, Any]:
        """The reply, of which the keys in `show` are shown. It must succeed, or fail with the code `fails`."""

        async def progress(progress: float, total: float | None, message: str | None) -> None:
            self._console.progress(f"     {message or tool}")

        self._show("->", f"{tool} {dumps(arguments)}")
        result = await self._client.call_tool(tool, arguments, progress_callback=progress)
        text = "".join(block.text for block in result.content if block.type == "text")
        reply: dict[str, Any] = json.loads(text)
        code = reply["error"]["code"] if result.is_error else None
        _require(code == fails and all(key in reply for key in show), f"{tool} answered {text}")
        shown = dumps({key: reply[key] for key in show})
        left_out = reply.keys() - {*show, "screen"}
        self._show("<-", shown[:-1] + ",...}" if left_out else shown)
        if "screen" in reply:
            self.tell(*(f"| {line}" for line in reply["screen"].splitlines()))
        return reply


async def _play(agent: _Agent) -> None:
    agent.chapter("1. Play a roguelike over TCP, as with Defold. It is paused, and moves only by steps.")
    await agent.call("game_launch", {"game": "roguelike", "seed": SEED}, "frame", "inputs")
    steps = [{"press": "return"}, {"press": "right"}, {"expect": "player.gold > 5"}]
    await agent.call("game_play", {"game": "roguelike", "steps": steps, "screen": True}, "frame", "logs")

    agent.chapter("2. Query and play a physics scene over a WebSocket, as with EmptySock.")
    await agent.call("game_launch", {"game": "world", "seed": SEED}, "frame", "inputs")
    ray = {"origin": {"x": 120, "y": 100}, "direction": {"x": 1, "y": 0}, "maxDistance": 500}
    _require((await agent.call("physics_raycast_2d", ray, "hit"))["hit"], "the ray hit nothing")
    steps = [{"down": "right"}, {"until": "score == 1"}]
    play = {"game": "world", "steps": steps, "select": ["entities.hero.Transform.x"]}
    await agent.call("game_play", play, "frame", "state", "logs")


async def _hunt(agent: _Agent, folder: Path) -> Path:
    agent.chapter("3. Explore the roguelike unaided, knowing only a rule that must always hold.")
    search = {"game": "roguelike", "invariants": [INVARIANT], "seed": SEED, "seconds": SEARCH_SECONDS, "stop_after": 1}
    found = await agent.call("game_explore", search, "findings")
    _require([each["kind"] for each in found["findings"]] == ["invariant"], "exploring did not find the planted bug")
    name, covered = found["findings"][0]["playtest"], found["covered"]
    steps = file.load(folder / name).steps
    agent.tell(
        f"Found after {covered['frames']:,} frames and {covered['states']:,} states, and shrunk to {len(steps)} steps:",
        *textwrap.wrap(" ".join(step.press or dumps(step) for step in steps), _WIDTH - 5),
    )
    agent.chapter("4. Replay the finding in a fresh game. It is a test now, which fails until the game is fixed.")
    await agent.call("game_replay", {"path": name}, "passed", "error", "logs", fails="invariant-broken")
    return folder / name


async def _converse(folder: Path, console: Console) -> Path:
    """The finding's playtest."""
    # The server shares nothing with the user's own, and takes none of their limits.
    env = os.environ | {"PLAYBRIDGE_HOME": str(folder / ".playbridge"), "RATE_LIMIT_MAX": ""}
    arguments = ["-m", __package__ or "", "serve", "--demo", "--project", str(folder)]
    server = StdioServerParameters(command=sys.executable, args=arguments, cwd=folder, env=env)
    console.say("Starting `playbridge serve --demo`, and calling it as an agent would (-> sent, <- seen).")
    with (folder / "server.log").open("w", encoding="utf-8") as log:
        async with Client(stdio_client(server, errlog=log)) as client:
            agent = _Agent(client, console)
            await _play(agent)
            return await _hunt(agent, folder)


async def _demo(folder: Path, out: Path | None, console: Console) -> None:
    began = time.monotonic()
    found = await _converse(folder, console)
    console.say("", "5. Write the report: a timeline with pictures, state changes, plots and logs.")
    (folder / TOML).write_text('[games.roguelike]\nengine = "fake"\nroot = "."\n', encoding="utf-8")
    page = (out or folder) / (name_of(found) + SUFFIX)
    story = await write_report(Project(folder, {}), found, page, (), console.progress)
    _require(story.failure, "the finding passed in the report's run")
    if out:
        file.save(out / found.name, file.load(found), replace=True)
    console.say(
        f"     Report:   {page.resolve().as_uri()}#text",
        f"     Playtest: {out / found.name if out else found}",
        "",
        f"Done in {time.monotonic() - began:.1f} s. To try it from your own agent, give it `playbridge serve --demo`.",
    )


def run(options: argparse.Namespace) -> int:
    folder, keep = Path(tempfile.mkdtemp(prefix="playbridge-demo-")), False
    try:
        with Console() as console, ungrouped():
            trio.run(_demo, folder, options.out, console)
        keep = not options.out
        return 0
    except (MCPError, Failure) as error:
        keep = True
        print(f"playbridge: {error} The server's log is {folder / 'server.log'}.", file=sys.stderr)
        return 1
    finally:
        if not keep:
            shutil.rmtree(folder, ignore_errors=True)
