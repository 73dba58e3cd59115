"""Attaches to every frame, worker and window of a launch, before any of its code has run."""

from collections.abc import Awaitable, Callable, Sequence

import trio

from .devtools import DevTools, Json

# Prepares a session, given the browser's description of its target. It must not wait for answers: a worker gives none
# until it has been let go.
type Preparation = Callable[[DevTools, Json], Awaitable[None]]


def _attaching(*types: str) -> Json:
    only = [{"type": each} for each in types]
    return {"autoAttach": True, "waitForDebuggerOnStart": True, "flatten": True, "filter": only}


async def follow_targets(
    page: DevTools, preparations: Sequence[Preparation], task_status: trio.TaskStatus[None]
) -> None:
    """Prepare the page, start, and then prepare each new frame and worker. A new window is closed before it loads."""
    browser = page.in_session(None)
    own = (await page.call("Target.getTargetInfo"))["targetInfo"]

    async def prepare(session: DevTools, target: Json) -> None:
        await session.send("Runtime.enable")
        for preparation in preparations:
            await preparation(session, target)
        await session.send("Target.setAutoAttach", **_attaching("iframe", "worker"))
        await session.send("Runtime.runIfWaitingForDebugger")

    with browser.events("Target.attachedToTarget") as attachments:
        await prepare(page, own)
        await browser.call("Target.setAutoAttach", **_attaching("page", "shared_worker", "service_worker"))
        task_status.started()
        async for event in attachments:
            session, target = page.in_session(event["sessionId"]), event["targetInfo"]
            if target["targetId"] == own["targetId"] or target.get("browserContextId") != own["browserContextId"]:
                await session.send("Runtime.runIfWaitingForDebugger")
            elif target["type"] == "page":
                await browser.send("Target.closeTarget", targetId=target["targetId"])
            else:
                await prepare(session, target)
