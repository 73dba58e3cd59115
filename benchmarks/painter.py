"""The painter link against a tab that answers at once, and what HTTP and the painter add to a server."""

import base64
import http.client
import io
import os
import statistics
import tempfile
import threading
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

import msgspec
from harness import eventually, median_ms, ours, row, table, time_ms
from http_client import HANDSHAKE, STATELESS, ours_over_http
from PIL import Image
from playbridge.bridge.system.loopback import free_port


class Tab:
    """A bare client of the wire, which adds less to a call than the fake tab would."""

    def __init__(self, port):
        self._events, self._posts, self._files = (http.client.HTTPConnection("127.0.0.1", port) for _ in range(3))
        eventually(self._events.connect)
        self._events.request("GET", "/app/events?session=s&api=1")
        Image.effect_noise((768, 768), 40).convert("RGB").save(picture := io.BytesIO(), "jpeg")
        self._results = {"render_map": {"images": [{"data": base64.b64encode(picture.getvalue()).decode()}]}}
        threading.Thread(target=self._answer, args=[self._events.getresponse()], daemon=True).start()

    def _answer(self, stream):
        with suppress(OSError, http.client.HTTPException):
            for line in stream:
                if line == b"event: call\n":
                    call = msgspec.json.decode(next(stream).removeprefix(b"data: "))
                    result = self._results.get(call["tool"], {"data": {"ok": True}})
                    body = {"session": "s", "id": call["id"], "ok": True, "result": result}
                    self._posts.request("POST", "/app/result", msgspec.json.encode(body))
                    self._posts.getresponse().read()

    def file(self, method, operation, root, body=None):
        query = urlencode({"root": root, "path": "layers/a.png"})
        self._files.request(method, f"/fs/{operation}?{query}", body, {"X-GWP-Session": "s"})
        reply = self._files.getresponse()
        data = reply.read()
        if reply.status != 200:
            raise RuntimeError(data)


def transports(folder, env):
    table("A small call, by transport", "Transport", "ms")
    start = {"cwd": folder, "env": env}
    with (
        ours("--toolsets", "play", **start) as stdio,
        ours_over_http("--toolsets", "play", version=HANDSHAKE, **start) as old,
        ours_over_http("--toolsets", "play", version=STATELESS, **start) as new,
    ):
        plain, watched = {"name": "game_status"}, {"name": "game_status", "_meta": {"progressToken": 1}}
        cases = {
            "stdio": (stdio, plain),
            f"HTTP, {HANDSHAKE}": (old, plain),
            f"HTTP, {HANDSHAKE}, with progress": (old, watched),
            f"HTTP, {STATELESS}": (new, plain),
        }
        times = median_ms(*(partial(server.request, "tools/call", call) for server, call in cases.values()), runs=1000)
        for name, taken in zip(cases, times, strict=True):
            row(name, taken)


def link(folder, env):
    table("The painter link", "Work", "ms")
    (folder / "metadata.json").write_text('{"layers":[]}')
    with ExitStack() as stack:
        owner, second = (stack.enter_context(ours("--toolsets", "painter", cwd=folder, env=env)) for _ in range(2))
        tab = Tab(env["GWP_MCP_PORT"])
        owner.call("open_map", path=".")
        items = [{"kind": "oak", "x": index, "z": 1.5, "props": {"age": 3}} for index in range(5000)]
        works = {
            "small call": (partial(owner.call, "get_map_info"), 1000),
            "small call from a second server": (partial(second.call, "get_map_info"), 1000),
            "`add_items`, 5,000 items": (partial(owner.call, "add_items", layer="a", items=items), 20),
            "`render_map`, 768 px": (partial(owner.call, "render_map"), 50),
            "the page writes 1 MB": (partial(tab.file, "PUT", "write", folder, os.urandom(1_000_000)), 50),
            "the page reads 1 MB": (partial(tab.file, "GET", "read", folder), 50),
            "the page checks a file": (partial(tab.file, "GET", "stat", folder), 1000),
        }
        for name, (work, runs) in works.items():
            row(name, median_ms(work, runs=runs))


def start_up(folder, env):
    table("Start to `tools/list`, over stdio", "Toolsets", "ms", "Bytes listed")
    times, sizes = {"play": [], "play,painter": []}, {}
    for _ in range(7):
        for toolsets, taken in times.items():
            with ExitStack() as stack:

                def start(toolsets=toolsets, stack=stack):
                    server = stack.enter_context(ours("--toolsets", toolsets, cwd=folder, env=env))
                    server.request("tools/list", {})
                    sizes[toolsets] = server.last_bytes

                taken.append(time_ms(start))
    for toolsets, taken in times.items():
        row(f"`{toolsets}`", statistics.median(taken), f"{sizes[toolsets]:,}")


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        for part in (transports, link, start_up):
            part(folder, {"GWP_MCP_PORT": free_port(), "PLAYBRIDGE_HOME": folder / "home"})


if __name__ == "__main__":
    main()
