"""The HTTP routes that the app uses, and which pages may use them."""

import json
from collections.abc import Collection
from contextlib import suppress
from typing import TypeVar

import msgspec
import trio
from msgspec import Raw, Struct
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ....bridge.system.http import json_response, refusal
from ....bridge.system.loopback import is_allowed_origin
from ....protocol.codec import MAX_MESSAGE
from ....protocol.codes import Code
from ....protocol.errors import Failure, excerpt
from .broker import Broker
from .folder import MapFile
from .tab import Tab

HEARTBEAT = 15.0

_PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, POST, PUT, DELETE, OPTIONS",
    "Access-Control-Allow-Headers": "content-type, x-gwp-session",
    "Access-Control-Allow-Private-Network": "true",
    "Access-Control-Max-Age": "600",
}
_STREAM = [(b"content-type", b"text/event-stream; charset=utf-8"), (b"cache-control", b"no-cache, no-transform")]
_FILE_METHODS = {"/fs/stat": "GET", "/fs/read": "GET", "/fs/write": "PUT", "/fs/remove": "DELETE"}
_STATUS = {
    "bad-request": 400,
    "bad-path": 400,
    "outside-root": 400,
    "not-granted": 403,
    "not-a-map-file": 403,
    "not-found": 404,
    "too-large": 413,
}

S = TypeVar("S", bound=Struct)


class _Error(Struct):
    message: str = "The app gave no reason."


class _Result(Struct):
    session: str
    id: str
    ok: bool
    result: Raw = Raw(b"null")
    error: _Error | None = None


class _State(Struct):
    session: str
    title: str = ""
    api: int = 0


class Routes:
    def __init__(self, broker: Broker, origins: Collection[str]) -> None:
        self._broker = broker
        self._origins = origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        origin = request.headers.get("origin")
        allowed = is_allowed_origin(origin, self._origins)

        async def send_readably(message: Message) -> None:
            if origin and message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_cors(origin)]
            await send(message)

        with suppress(ClientDisconnect):
            response = await self._respond(request) if allowed else self._refuse(origin or "")
            # A page that may read the 403 of `/status` tells its user that it was refused, and how to fix that.
            await response(scope, receive, send_readably if allowed or scope["path"] == "/status" else send)

    def _refuse(self, origin: str) -> Response:
        why = f"Refused a page from {excerpt(origin)!r}: if it is the painter app, pass that to --allow-origin."
        self._broker.refused(why)
        return refusal(403, why)

    async def _respond(self, request: Request) -> ASGIApp:
        try:
            match request.method, request.scope["path"]:
                case "OPTIONS", _:
                    return Response(None, 204, _PREFLIGHT)
                case "GET", "/":
                    return PlainTextResponse("playbridge: the GameWorld Painter app connects here.\n")
                case "GET", "/status":
                    return json_response(self._broker.status())
                case "GET", "/app/events":
                    return self._events(request)
                case "POST", "/app/result":
                    return self._result(await _json(request, _Result))
                case "POST", "/app/state":
                    return self._state(await _json(request, _State))
                case _, path if path.startswith("/fs/"):
                    return await self._file(request, path)
                case _:
                    return refusal(404, "There is no such route.")
        except Failure as failure:
            if failure.code in ("not-a-map-file", "cannot-write"):
                self._broker.refused(str(failure))
            return refusal(_STATUS.get(failure.code, 500), str(failure))
        except OSError as error:
            return refusal(500, f"{error.strerror}.")

    def _tab(self, session: str | None, code: Code) -> Tab:
        if not (tab := self._broker.tab) or tab.session != session:
            raise Failure(code, "This is not the connected tab.")
        return tab

    def _events(self, request: Request) -> ASGIApp:
        query, origin = request.query_params, request.headers.get("origin")
        # Any site can aim an image or a link here, and those carry no origin. One would evict the user's tab.
        if not origin and "sec-fetch-site" in request.headers:
            return refusal(403, "Only the app's own script may open this stream.")
        if not (session := query.get("session")) or not (api := query.get("api") or "0").isdecimal() or len(api) > 9:
            raise Failure("bad-request", "The stream needs a session, and api must be a number.")
        tab = Tab(session, origin, int(api), excerpt(query.get("title", "")))
        # This address may be opened in a browser, so a page can name only its own site.
        if origin and origin.startswith("http") and (page := query.get("page", "")).startswith(f"{origin}/"):
            self._broker.app_url = page

        async def stream(scope: Scope, receive: Receive, send: Send) -> None:
            try:
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(_cancel_on_disconnect, receive, nursery.cancel_scope)
                    await self._broker.admit(tab)
                    await _pour(tab, send)
                    nursery.cancel_scope.cancel()
            finally:
                self._broker.dismiss(tab)

        return stream

    def _result(self, posted: _Result) -> Response:
        tab = self._tab(posted.session, "not-found")
        hint = "Act on that message. get_map_info lists the layers, and says whether changes are allowed."
        refused = Failure("app-error", excerpt((posted.error or _Error()).message, 4000), hint)
        if not tab.answer(posted.id, posted.result if posted.ok else refused):
            raise Failure("not-found", "No call with that id is waiting.")
        return json_response({"ok": True})

    def _state(self, posted: _State) -> Response:
        tab = self._tab(posted.session, "not-found")
        tab.title, tab.api = excerpt(posted.title), posted.api or tab.api
        return json_response(self._broker.status())

    async def _file(self, request: Request, route: str) -> Response:
        # Read first, even to refuse: hanging up on an upload shows in the page as a network error, with no status.
        body = await _body(request)
        tab = self._tab(request.headers.get("x-gwp-session"), "not-granted")
        if not (grant := self._broker.granted(tab, request.query_params.get("root", ""))):
            raise Failure("not-granted", "No agent has opened that map for this page.")

        def work() -> Response:
            file = MapFile(grant, request.query_params.get("path", ""))
            match route if _FILE_METHODS.get(route) == request.method else None:
                case "/fs/stat":
                    return json_response(file.stat())
                case "/fs/read":
                    facts, data = file.read()
                    headers = {f"X-GWP-{name}": str(value) for name, value in facts.items()}
                    return Response(data, 200, headers | {"Cache-Control": "no-store"}, "application/octet-stream")
                case "/fs/write":
                    return json_response(file.write(body))
                case "/fs/remove":
                    file.remove()
                    return json_response({"ok": True})
                case _:
                    return refusal(405, "There is no such file operation.")

        return await trio.to_thread.run_sync(work)


def _cors(origin: str) -> list[tuple[bytes, bytes]]:
    return [
        (b"access-control-allow-origin", origin.encode("latin-1")),
        (b"access-control-expose-headers", b"x-gwp-mtime, x-gwp-size"),
        (b"vary", b"Origin"),
    ]


async def _body(request: Request) -> bytes:
    size, parts = int(request.headers.get("content-length", 0)), list[bytes]()
    received, more = 0, True
    while max(size, received) <= MAX_MESSAGE:
        if not more:
            return b"".join(parts)
        if (message := await request.receive())["type"] != "http.request":
            raise ClientDisconnect
        parts.append(message["body"])
        received, more = received + len(parts[-1]), message["more_body"]
    raise Failure("too-large", f"The body has over {MAX_MESSAGE:,} bytes.")


async def _json[S: Struct](request: Request, shape: type[S]) -> S:
    body = await _body(request)
    try:
        # JavaScript cuts text in the middle of a surrogate pair, and then writes the half, which msgspec refuses.
        if b"\\ud" in body:
            body = json.dumps(json.loads(body), ensure_ascii=False).encode(errors="replace")
        return msgspec.json.decode(body, type=shape)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise Failure("bad-request", f"The body is malformed: {excerpt(str(error))}.") from None


async def _cancel_on_disconnect(receive: Receive, scope: trio.CancelScope) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    scope.cancel()


async def _pour(tab: Tab, send: Send) -> None:
    await send({"type": "http.response.start", "status": 200, "headers": _STREAM})
    frame = b"retry: 3000\n\n"
    with suppress(trio.EndOfChannel):
        while True:
            await send({"type": "http.response.body", "body": frame, "more_body": True})
            frame = b": keep-alive\n\n"
            with trio.move_on_after(HEARTBEAT):
                frame = await tab.frames.receive()
    await send({"type": "http.response.body"})
