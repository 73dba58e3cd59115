"""The stand-in for the EmptySock IDE, and projects shaped like the real one's templates."""

import json
import os
import subprocess
from contextlib import asynccontextmanager

import trio
from playbridge.bridge.system.loopback import free_port
from playbridge.bridge.system.process import open_child
from support import connect, need_program, write_config
from web.browser import EXAMPLES, install, users_tab

MANIFEST = {"name": "Hop", "entryPoint": "src/main.ts", "targetResolution": {"width": 640, "height": 360}}
# As in templates/platformer: a scene from a function, with named entities but no `Meta`, and no entry module.
SCENE = """import { Transform } from "@emptysock/engine";
import type { SceneDefinition } from "@emptysock/engine";

export function createGameScene(): SceneDefinition {
  let move: (dt: number) => void;
  return {
    onLoad(scene, { input }) {
      input.setActions({ run: [{ kind: "key", code: "KeyD" }] });
      const player = scene.spawn("Player");
      player.add(Transform, { x: 100, y: 50 });
      move = (dt) => (player.get(Transform).x += input.isDown("run") * 60 * dt);
    },
    onUpdate: (dt) => move(dt),
  };
}
"""
# As in templates/blank: an entry module that imports its scene from beside it.
MAIN = """import { Game } from "@emptysock/engine";
import { createGameScene } from "./scenes/GameScene";

const game = Game.create();
game.loadScene(createGameScene());
requestAnimationFrame(function frame() { game.update(1 / 60); requestAnimationFrame(frame) });
"""
COUNT_SOCKETS = """
  top.sockets ??= [];
  WebSocket = class extends WebSocket { constructor(url) { super(url); top.sockets.push(this) } };
"""
STARTED_GAMES = "[...(frames[0]?.EmptySockEngine?.Game.instances ?? [])].filter((game) => game.lifecycle).length"


def template(folder, main=None):
    (folder / "src/scenes").mkdir(parents=True)
    (folder / "emptysock.project.json").write_text(json.dumps(MANIFEST))
    (folder / "src/scenes/GameScene.ts").write_text(SCENE)
    if main:
        (folder / "src/main.ts").write_text(main)
    return folder


class Ide:
    def __init__(self, tab, url):
        self.tab = tab
        self.url = url

    async def until(self, expression):
        with trio.fail_after(30):
            while not (value := await self.tab.run(expression)):
                await trio.sleep(0.01)
        return value

    async def open(self):
        """Opening presses Play. Returns the build's error, or nothing once the IDE's own hot reload has come."""
        await self.tab.go(self.url)
        await self.until(f"errors.textContent || {STARTED_GAMES} === 2")
        return await self.tab.run("errors.textContent")

    async def play_again(self):
        await self.tab.run("play.click()")
        await self.until(f"{STARTED_GAMES} === 2")

    async def hot_reload(self):
        before = await self.tab.run(STARTED_GAMES)
        await self.tab.run("reload.click()")
        await self.until(f"{STARTED_GAMES} > {before}")


@asynccontextmanager
async def ide_for(folder, active_tab="game.js"):
    """The IDE and an agent, on a project that `init` has been run in."""
    install(folder, port := free_port(), "emptysock")
    write_config(folder, game={"engine": "emptysock", "port": port})
    argv = [need_program("node"), str(EXAMPLES / "emptysock/ide/server.js"), str(folder), active_tab]
    async with (
        open_child(argv, folder, os.environ, stdout=subprocess.PIPE) as server,
        users_tab(folder) as tab,
        connect(folder, ("play", "emptysock")) as agent,
    ):
        await tab.devtools.call("Page.addScriptToEvaluateOnNewDocument", source=COUNT_SOCKETS)
        yield Ide(tab, (await server.process.stdout.receive_some()).decode().strip()), agent
