"""Errors that the client cannot see end a play too, once each and with their real text."""

import trio
from support import text_of
from web.browser import launched, page, play
from web.server import Server


async def test_errors_in_workers_frames_and_other_sites_scripts(tmp_path, nursery):
    server = await nursery.start(Server().run)
    server.files = {
        "/library.js": (200, "addEventListener('far', () => { throw new Error('in a library') })"),
        "/frame": (200, "<script>onmessage = () => { throw new Error('in a far frame') }</script>"),
    }
    (tmp_path / "worker.js").write_text("""
      onmessage = ({ data }) => {
        if (data === "throw") throw new Error("in a worker");
        if (data === "log") console.error("printed by a worker");
        else Promise.reject(new Error("in a worker's promise"));
      };
    """)
    (tmp_path / "typo.js").write_text("let = = 1")
    (tmp_path / "throws.js").write_text("throw new Error('at once')")
    body = f"""
      <script src="{server.other_url}/library.js"></script><iframe src="{server.other_url}/frame"></iframe>
      <iframe srcdoc="<script>onmessage = () => {{ throw new Error('in a near frame') }}</script>"></iframe>
    """
    script = """
      const worker = new Worker("worker.js");
      onkeydown = ({ key }) => [
        () => dispatchEvent(new Event("far")),
        () => frames[0].postMessage(0, "*"),
        () => frames[1].postMessage(0, "*"),
        () => worker.postMessage("throw"),
        () => worker.postMessage("log"),
        () => worker.postMessage("reject"),
        () => new Worker("missing.js"),
        () => new Worker("typo.js", { type: "module" }),
        () => new Worker("throws.js", { type: "module" }),
        () => new SharedWorker("throws.js"),
      ][key]();
    """
    texts = ["in a library", "in a far frame", "in a near frame", "in a worker", "printed by a worker"]
    async with launched(page(tmp_path, script, body)) as agent:
        for key, text in enumerate([*texts, "in a worker's promise"]):
            assert text in (await agent.error("game_play", steps=[{"press": str(key)}]))["message"]
            await play(agent, {"wait": 1})
        # A play does not always wait for a new worker to start, so its error may end a later one.
        for key, text in enumerate(["missing.js", "typo.js", "at once", "at once"], 6):
            result = await agent.call("game_play", steps=[{"press": str(key)}])
            with trio.fail_after(30):
                while not result.is_error:
                    result = await agent.call("game_play", steps=[{"wait": 1}])
            assert text in text_of(result)
            await play(agent, {"wait": 1})
        logs = (await agent.json("game_look", logs=50))["logs"]
    assert (str(logs).count("Error: in a"), "Script error" in str(logs)) == (5, False)
