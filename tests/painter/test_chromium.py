"""A real browser, whose page is on another origin and so is held to CORS."""

import webbrowser
from functools import partial
from pathlib import Path

import trio
from painter.studio import open_tab, serve
from playbridge.bridge.system import loopback
from playbridge.bridge.system.http import serve_app
from starlette.responses import HTMLResponse
from support import text_of
from web.browser import blank_page


async def test_a_page_in_chromium(tmp_path, port, nursery, monkeypatch):
    listeners = await loopback.listen(0)
    nursery.start_soon(serve_app, HTMLResponse(Path(__file__).with_name("page.html").read_text()), listeners)
    env = {"GWP_APP_URL": f"http://localhost:{loopback.port_of(listeners[0])}/"}
    with trio.fail_after(60):
        async with (
            blank_page(tmp_path) as page,
            serve(tmp_path, port, env) as agent,
        ):

            async def ending():
                return (await page.evaluate("ending", awaitPromise=True))["value"]

            navigate = partial(page.call, "Page.navigate")
            monkeypatch.setattr(webbrowser, "open", lambda link: trio.from_thread.run(partial(navigate, url=link)))
            made = await agent.json("create_map", path="Spél 日本", title="Fen")
            assert made["statuses"] == [404, 200, 403]
            assert made["read"] == made["written"]
            assert (tmp_path / "Spél 日本" / "metadata.json").read_text() == '{"title":"Fen","layers":[]}'

            result = await agent.call("render_map", size=128)
            assert (result.content[0].mime_type, text_of(result)) == ("image/jpeg", "a picture")

            async with open_tab(port):
                assert await ending() == "replaced"

            # A page from disk has the origin `null`. It can read that it was refused, and tell its user.
            loads = page.events("Page.loadEventFired")
            await page.call("Page.enable")
            await navigate(url=f"{Path(__file__).with_name('page.html').as_uri()}?mcp={port}")
            await loads.receive()
            assert await ending() == 403
