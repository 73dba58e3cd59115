"""The screens in Chromium: as an MCP App under the official host bridge, and in the older embedded form."""

import json
import os
import subprocess
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
import trio
from rpg.table import APPS, WORLD, Table, table
from support import connect, need_program
from web.browser import blank_page

HERE = Path(__file__).parent
MARKUP = "</script><!--<i>x</i><img src=x onerror=alert(1)>"
DYING = {"fieldSelector": "characters[0].hp", "value": 0, "isGameOver": True}


@pytest.fixture(scope="module")
def host_script():
    if not (HERE / "node_modules").is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("run: npm install --prefix tests/rpg --no-package-lock")
    build = "require('esbuild').buildSync({entryPoints: ['host.js'], bundle: true, minify: true, write: false})"
    argv = [need_program("node"), "--input-type=commonjs", "-p", f"{build}.outputFiles[0].text"]
    return subprocess.run(argv, cwd=HERE, capture_output=True, check=True, encoding="utf-8").stdout


def wire(result):
    return result.model_dump(mode="json", by_alias=True, exclude_none=True)


class Host:
    def __init__(self, page):
        self.page = page

    async def run(self, expression):
        answer = await self.page.call("Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    async def until(self, expression):
        with trio.fail_after(20):
            while not (value := await self.run(expression)):
                await trio.sleep(0.01)
        return value

    async def show(self, agent, result, capabilities=("serverTools", "message")):
        """What a host does with a tool's result: follow the tool's link, load the template, and hand the result on."""
        tools = {tool.name: tool for tool in (await agent.client.list_tools()).tools}
        (uri,) = {tools[name].meta["ui"]["resourceUri"] for name in ("promptUserActions", "updateGame")}
        (template,) = (await agent.client.read_resource(uri)).contents
        assert template.mime_type == "text/html;profile=mcp-app"
        arguments = [template.text, wire(result), {name: {} for name in capabilities}]
        await self.run(f"host.showApp(...{json.dumps(arguments)})")
        await self.until("host.all('main *').length")

    async def click(self, index, agent=None):
        await self.run(f"host.all('button')[{index}].click()")
        if agent:
            call = await self.until("host.calls[0]?.params")
            result = await agent.call(call["name"], **call["arguments"])
            await self.run(f"host.calls.shift().answer({json.dumps(wire(result))})")


@asynccontextmanager
async def open_host(folder, script):
    async with blank_page(folder) as page:
        host = Host(page)
        await host.run(script)
        yield host


async def test_a_game_is_played_by_clicking(tmp_path, host_script):
    async with open_host(tmp_path, host_script) as host, table(tmp_path, **APPS) as game:
        agent = game.agent
        await host.show(agent, await game.call("updateGame", fieldSelector="characters[0].hp", value=7))
        assert await host.run("host.texts('main')") == ["Aria › hp 10 → 7 (-3)"]

        await game.text("progressStory", progress=MARKUP)
        prompt = await game.call("promptUserActions", options=["Fight", MARKUP])
        await host.show(agent, prompt)
        assert await host.run("host.texts('p, li, button')") == [
            *(MARKUP, "Aria › hp 10 → 7 (-3)", "1. Fight", f"2. {MARKUP}", ""),
        ]
        await host.until("host.height > 150 && host.height < 400")
        colours = "host.frame.contentWindow.getComputedStyle(host.all('main')[0]).color"
        assert await host.run(colours) == "rgb(0, 0, 0)"
        await host.run("host.bridge.setHostContext({theme: 'dark'})")
        await host.until(f"{colours} === 'rgb(255, 255, 255)'")
        await host.click(0, agent)
        assert await host.until("host.said[0]") == "I choose 1. Fight"
        assert await host.run("host.all('button:enabled, i, img').length") == 0
        assert (await game.get())["history"][0]["selectedOption"] == "Fight"
        assert await host.run("host.bridge.teardownResource({})") == {}

        # Scrolling back to an old screen, whose options happen to be on offer again.
        await game.offer("Fight", MARKUP)
        await host.show(agent, prompt)
        await host.click(0, agent)
        assert await host.until("host.texts('.problem')[0]") == "These options are from another turn."
        assert (await host.run("host.said"), (await game.get())["phase"]) == ([], "wait")

        ending = await game.call("updateGame", **DYING, gameOverReason="Eaten.")
        await host.show(agent, ending)
        assert await host.run("host.texts('h1, strong, button')") == ["Game over", "Eaten.", "Restart"]
        assert json.loads(await host.run("host.texts('pre')[0]")) == (await game.get())["state"]
        await host.click(0, agent)
        assert await host.until("host.said[0]") == "Play again"

        await host.show(agent, ending, capabilities=())
        await host.click(0)
        assert await host.until("host.texts('[role=status]')[0]") == "To go on, tell the chat: Play again"


async def test_the_embedded_form(tmp_path, host_script):
    state = WORLD | {"title": MARKUP, "characters": {"length": MARKUP}, "labels": {"Restart": "다시 시작"}}
    async with open_host(tmp_path, host_script) as host, table(tmp_path, state) as game:

        async def show(result, name):
            block, text = result.content
            assert (block.resource.uri, text.type) == (f"ui://rpg-game/{game.id}/{name}", "text")
            assert result.structured_content is None and len(json.dumps(wire(result))) < 10_000
            await host.run(f"host.showEmbedded({json.dumps(block.resource.text)})")
            assert await host.run("host.all('i, img').length") == 0
            assert MARKUP in await host.run("host.texts('small')[0]")

        await game.text("progressStory", progress=MARKUP)
        await show(await game.call("promptUserActions", options=["Fight", "Run"]), "actions")
        await host.click(1)
        await host.click(0)
        (message,) = await host.until("host.said")
        assert (message["type"], message["payload"]["toolName"]) == ("tool", "selectAction")
        assert "Chosen: Run" in await game.agent.text("selectAction", **message["payload"]["params"])

        await show(await game.call("updateGame", **DYING | {"fieldSelector": "hp"}, gameOverReason=MARKUP), "game-over")
        assert await host.run("host.texts('h1, button')") == ["Game over", "다시 시작"]
        await host.click(0)
        assert (await host.until("host.said[0]"))["payload"] == {
            "toolName": "selectRestart",
            "params": {"gameId": game.id},
        }


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_an_app_host_gets_data_and_text_that_each_stand_alone(tmp_path, mode):
    async with table(tmp_path, **APPS, mode=mode) as game:
        await game.text("progressStory", progress="A troll.")
        result = await game.call("promptUserActions", options=["Fight", "Run"])
    (block,) = result.content
    for told in (block.text, json.dumps(result.structured_content)):
        assert all(each in told for each in (game.id, "A troll.", "Fight", "Run", "selectAction"))


async def test_the_embedded_page_can_be_turned_off(tmp_path):
    async with connect(tmp_path, ["rpg"], {"PLAYBRIDGE_RPG_EMBED": 0}) as agent:
        result = await (await Table.create(agent)).call("promptUserActions", options=["Fight", "Run"])
    assert [block.type for block in result.content] == ["text"]
