"""A web server that is not playbridge's."""

import trio
from playbridge.bridge.system.http import serve_app
from playbridge.bridge.system.loopback import port_of
from starlette.responses import Response


class Server:
    """Notes each request, and answers with the text that `files` has for its path."""

    def __init__(self):
        self.requests, self.files, self._changed = set(), {}, trio.Event()

    async def run(self, task_status):
        listeners = await trio.open_tcp_listeners(0, host="127.0.0.1")
        self.url = f"http://127.0.0.1:{port_of(listeners[0])}"
        # To a browser this is another site, whose frames get a process of their own.
        self.other_url = self.url.replace("127.0.0.1", "localhost")
        task_status.started(self)
        await serve_app(self._answer, listeners)

    async def _answer(self, scope, receive, send):
        self.requests.add((scope["method"], scope["path"]))
        self._changed.set()
        self._changed = trio.Event()
        status, text = self.files.get(scope["path"], (200, '{"rank": 1}'))
        kind = "text/javascript" if scope["path"].endswith(".js") else "text/html"
        headers = {"Access-Control-Allow-Origin": "*", "Content-Type": kind, "Location": text[:200].split("\n")[0]}
        await Response(text, status, headers)(scope, receive, send)

    async def wait_for(self, *paths):
        with trio.fail_after(60):
            while not {("GET", path) for path in paths} <= self.requests:
                await self._changed.wait()
