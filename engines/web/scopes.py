"""Finds the variables that a game keeps in closures and modules. clients/js/variables.js is the page's half.

The debugger shows only copies of a function's scopes. For live access, the function is called with a breakpoint on its
first line. There we make a getter and a setter for each variable, and end the call before any of it has run.
"""

import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import trio

from ...bridge.system.tasks import nursery_without_groups
from ...protocol.codec import dumps
from ...protocol.errors import Failure
from .devtools import DevTools, Json
from .project import LIBRARY_FILE

ROUNDS = 3
# Functions of one script mostly share their outermost scope, so a few of them are enough.
LEADS_PER_SCRIPT = 2

_PAGE = "playbridge.launcher"
_GROUP = "scopes"
_LIBRARY = re.compile(rf"/node_modules/|/@vite/|webpack-dev-server|{LIBRARY_FILE}")
_VARIABLE = re.compile(r"(?!(?:arguments|eval|playbridge)$|__webpack|__wdm)(?:[^\W\d]|\$)[\w$]*")
# Parameters such as `({ key })` are unpacked before the first line, and would throw without this to take them from.
_ANY = "const any = new Proxy({}, { get: (_, name) => name === Symbol.iterator ? () => [any, any].values() : any });"
_CALL = "try { (0, this)(any, any, any); } catch {}"
_PROBE = f"function () {{ {_ANY} {_PAGE}.probing = true; {_CALL} {_PAGE}.probing = false; }}"


def _accessors(scopes: Mapping[str, str]) -> str:
    """`scopes` has, for each variable, a word that stands for its scope in every search."""
    entry = "[{1}]: [() => {0}, ($new$) => {{ {0} = $new$; }}, {2}]"
    return "{" + ",".join(entry.format(name, dumps(name), dumps(scope)) for name, scope in scopes.items()) + "}"


class ScopeSearch:
    """One search of the page as it is now."""

    def __init__(self, page: DevTools) -> None:
        self._page = page
        self._urls: dict[str, str] = {}
        self._opened: set[tuple[str, str, tuple[str, ...]]] = set()
        self._followed: list[str] = []

    async def run(self) -> None:
        page = self._page
        with suppress(Failure):  # the page may be gone already
            try:
                await self._search()
            finally:
                # A debugger left on would stop at the game's own `debugger` statements.
                await page.call("Debugger.disable")
                await page.call("Runtime.releaseObjectGroup", objectGroup=_GROUP)
                await page.evaluate(f"{_PAGE}.end()")

    async def _search(self) -> None:
        page = self._page
        with page.events("Debugger.scriptParsed") as scripts:
            await page.call("Debugger.enable")
            for _ in range(scripts.statistics().current_buffer_used):
                script = scripts.receive_nowait()
                self._urls[script["scriptId"]] = script["url"]
        callbacks = await page.evaluate(f"{_PAGE}.begin()", objectGroup=_GROUP)
        names: list[str] = (await page.call("Runtime.globalLexicalScopeNames"))["names"]
        lexical = dict.fromkeys(filter(_VARIABLE.fullmatch, names), "global")
        await page.evaluate(f"{_PAGE}.addScope({_accessors(lexical)})")
        await self._follow(callbacks, drives_game=True)
        for _ in range(ROUNDS):
            if not await self._follow(await page.evaluate(f"{_PAGE}.leads()", objectGroup=_GROUP), drives_game=False):
                break

    async def _inside(self, remote: Json) -> dict[str, Json]:
        """An object's own properties and the debugger's internal ones, by name."""
        found = await self._page.call("Runtime.getProperties", objectId=remote["objectId"], ownProperties=True)
        return {each["name"]: each.get("value", {}) for each in found["result"] + found.get("internalProperties", [])}

    async def _items(self, remote: Json) -> list[Json]:
        return [value for name, value in (await self._inside(remote)).items() if name.isdigit()]

    async def _follow(self, functions: Json, *, drives_game: bool) -> bool:
        """Open the scopes of these functions, and say whether any was new."""
        remotes = await self._items(functions)
        insides: dict[int, dict[str, Json]] = {}

        async def look(index: int) -> None:
            insides[index] = await self._inside(remotes[index])

        async with nursery_without_groups() as nursery:
            for index in range(len(remotes)):
                nursery.start_soon(look, index)
        # In order, since the first variable to be found keeps a name that two share.
        return any([await self._open(remote, insides[index], drives_game) for index, remote in enumerate(remotes)])

    async def _open(self, function: Json, inside: dict[str, Json], drives_game: bool) -> bool:
        if target := inside.get("[[TargetFunction]]"):
            if owner := inside["[[BoundThis]]"].get("objectId"):
                add = f"function () {{ {_PAGE}.addOwner(this); }}"
                await self._page.call("Runtime.callFunctionOn", objectId=owner, functionDeclaration=add)
            return await self._open(target, await self._inside(target), drives_game) or bool(owner)
        if "[[Scopes]]" not in inside or "[[FunctionLocation]]" not in inside:
            return False
        script = inside["[[FunctionLocation]]"]["value"]["scriptId"]
        url = self._urls.get(script, "")
        is_library = bool(_LIBRARY.search(url))
        if url.endswith("playbridge.js"):
            return False
        if not drives_game:
            if is_library or self._followed.count(script) == LEADS_PER_SCRIPT:
                return False
            self._followed.append(script)
        names = await self._new_names(script, inside["[[Scopes]]"], drives_game)
        # An arrow function has its `this` built in; any other gets the probe's, which is undefined.
        wants_this = drives_game and "prototype" not in inside and "this" in function.get("description", "")
        if names or wants_this:
            await self._capture(function, names, is_library)
        return bool(names)

    async def _new_names(self, script: str, chain: Json, drives_game: bool) -> dict[str, str]:
        scopes = [scope for scope in await self._items(chain) if scope["description"] not in ("Global", "Script")]
        if not drives_game:
            # Inner scopes, and those of named functions, belong to one enemy or one button, not to the game.
            scopes = [scope for scope in scopes[-1:] if scope["description"] in ("Module", "Closure")]
        names: dict[str, str] = {}
        shadowed: set[str] = set()
        for scope in scopes:
            found = tuple(filter(_VARIABLE.fullmatch, await self._inside(scope)))
            if (key := (script, scope["description"], found)) not in self._opened:
                self._opened.add(key)
                word = hashlib.sha256(repr(key).encode()).hexdigest()[:12]
                names |= {name: word for name in found if name not in shadowed}
            shadowed.update(found)
        return names

    async def _capture(self, function: Json, names: dict[str, str], is_library: bool) -> None:
        page = self._page
        call: dict[str, Any] = {"objectId": function["objectId"]}
        stop = await page.call("Debugger.setBreakpointOnFunctionCall", condition=f"{_PAGE}.probing", **call)

        async def at_first_line(pauses: trio.MemoryReceiveChannel[Json]) -> None:
            async for pause in pauses:
                is_ours = stop["breakpointId"] in pause.get("hitBreakpoints", ())
                try:
                    if is_ours:
                        frame = pause["callFrames"][0]
                        own = await self._inside(frame["scopeChain"][0]["object"])
                        accessors = _accessors({name: names[name] for name in names if name not in own})
                        add = f"{_PAGE}.probing = false; {_PAGE}.addScope({accessors}, {dumps(is_library)}, this)"
                        await page.call(
                            "Debugger.evaluateOnCallFrame", callFrameId=frame["callFrameId"], expression=add
                        )
                finally:
                    await page.call("Debugger.resume", terminateOnResume=is_ours)

        with page.events("Debugger.paused") as pauses:
            async with nursery_without_groups() as nursery:
                nursery.start_soon(at_first_line, pauses)
                with suppress(Failure):  # ending the call is reported as an error
                    await page.call("Runtime.callFunctionOn", functionDeclaration=_PROBE, **call)
                nursery.cancel_scope.cancel()
        await page.call("Debugger.removeBreakpoint", **stop)
