"""The client as one script."""

import json
import subprocess
from pathlib import Path

import pytest
from playbridge.engines.base import engine_named
from playbridge.engines.web.script import client_script
from support import need_program
from web.browser import launched, page, play

ROOT = Path(__file__).parents[2]
FIND_UNBOUND = """
import { readFileSync } from "node:fs";
import { analyze } from "eslint-scope";
import { parse } from "espree";
const tree = parse(readFileSync(0, "utf8"), { ecmaVersion: "latest", range: true });
const { through } = analyze(tree, { ecmaVersion: 2026 }).globalScope;
console.log(JSON.stringify(through.map(({ identifier }) => identifier.name)));
"""
# No script can declare `undefined` again.
SAFE = {"globalThis", "undefined", "playbridge"}


@pytest.mark.parametrize("engine", ["web", "emptysock"])
def test_the_client_leaves_no_global_for_a_game_to_shadow(engine):
    script = client_script({}, engine_named(engine).adapter)
    argv = [need_program("node"), "--input-type=module", "--eval", FIND_UNBOUND]
    ran = subprocess.run(argv, cwd=ROOT, input=script, capture_output=True, encoding="utf-8", timeout=60, check=True)
    assert set(json.loads(ran.stdout)) - SAFE == set(), "Write `window.NAME`, or list it in engines/web/script.py."


async def test_a_game_may_name_its_own_things_as_the_browser_does(tmp_path):
    script = """
        class Map { tiles = [1, 2] }; class Node {}; class Set {}; function Promise() {}; var JSON = 0;
        let history = [], performance = "good", KeyboardEvent, level = new Map(), score = 0;
        addEventListener("keydown", () => score++);
    """
    async with launched(page(tmp_path, script)) as agent:
        assert await play(agent, {"press": "x"}, select=["score", "level.tiles"]) == [1, [1, 2]]
