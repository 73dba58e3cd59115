"""A server with the painter toolset, a fake tab, and maps on disk."""

import json
from contextlib import asynccontextmanager

import trio
from playbridge.bridge.system.tasks import ungrouped
from playbridge.fakes.painter import painter_tab
from support import connect


def serve(folder, port, env=None, **options):
    return connect(folder, ["painter"], {"GWP_MCP_PORT": port, "GWP_MCP_WAIT_APP_MS": 50} | (env or {}), **options)


@asynccontextmanager
async def open_tab(port, **options):
    with ungrouped():
        async with painter_tab(port, **options) as tab:
            with trio.fail_after(20):
                tab.hello = await tab.event("hello")
            yield tab


@asynccontextmanager
async def studio(folder, port, env=None, **options):
    async with serve(folder, port, env, **options) as agent, open_tab(port) as tab:
        yield agent, tab


def make_map(folder, title="Marsh", files=("layers/notes.json",)):
    layers = [{"id": f"layer{index}", "type": "notes", "file": file} for index, file in enumerate(files)]
    (folder / "layers").mkdir(parents=True)
    (folder / "metadata.json").write_text(json.dumps({"version": 3, "title": title, "layers": layers}))
    for file in files:
        (folder / file).write_text('{"items":[]}')
    return folder


def answering(result):
    async def tool(args):
        return result

    return tool


def holding(release, tool=None):
    """A tool that answers only once `release` is set."""

    async def held(args):
        await release.wait()
        return await tool(args) if tool else {"data": args}

    return held
