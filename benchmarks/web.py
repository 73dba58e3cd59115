"""Browser games: the example beside a classic game on the Node relay, and beside Playwright MCP on the same page."""

import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

from harness import HERE, Server, baseline, eventually, fake, median_ms, ours, registry, row, table, time_ms
from playbridge.bridge.system.loopback import free_port
from playbridge.engines.web.chromium import find_browser

EXAMPLE = HERE.parent / "examples" / "canvas"
PRESSES = 100
KEYS = ["Space"] + ["ArrowRight"] * (PRESSES - 1)


@contextmanager
def playwright_on_the_example(scratch):
    npm = [shutil.which("npm"), "install", "--silent", "--no-package-lock", "--prefix", scratch, "@playwright/mcp"]
    subprocess.run(npm, check=True)
    port = free_port()
    files = [sys.executable, "-m", "http.server", str(port), "--bind", "127.0.0.1", "--directory", EXAMPLE]
    argv = [shutil.which("node"), scratch / "node_modules/@playwright/mcp/cli.js", "--headless", "--isolated"]
    argv += ["--no-sandbox", "--executable-path", find_browser(None)]
    with subprocess.Popen(files, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as site:
        try:
            eventually(lambda: urlopen(f"http://127.0.0.1:{port}/").close())
            with Server(argv, scratch) as playwright:
                playwright.call("browser_navigate", url=f"http://127.0.0.1:{port}/")
                yield playwright
        finally:
            site.terminate()


def presses_and_score(server):
    server.json("game_play", steps=[{"press": key} for key in KEYS], select=["score"])["state"]["score"]


def playwright_presses_and_score(playwright):
    for key in KEYS:
        playwright.call("browser_press_key", key=key)
    # The score is a module's variable, drawn on a canvas, so a picture is the only way that it has to read it.
    playwright.call("browser_take_screenshot", type="png", scale="css")


def launch(server):
    return server.json("game_launch", seed=1, headless=True)


def against_the_relay(server, scratch):
    with fake("roguelike", "--classic", "--fps", 60) as port, baseline(registry(scratch, port)) as relay:
        classic = time_ms(lambda: relay.call("defold_input", project="game", triggers=["wait"] * PRESSES))
    paused = median_ms(lambda: presses_and_score(server), runs=10)
    table("100 presses in a browser game", "Server and game", "ms", "Times faster")
    row("Node relay, classic game at 60 fps", classic, "")
    row("playbridge, the canvas example", paused, classic / paused)


def against_playwright(server, scratch):
    table("100 key presses and a score read, on the canvas example", "Server", "Calls", "ms")
    with playwright_on_the_example(scratch) as playwright:
        for name, each, work in (
            ("Playwright MCP", playwright, playwright_presses_and_score),
            ("playbridge", server, presses_and_score),
        ):
            taken = median_ms(lambda each=each, work=work: work(each), runs=3)
            before = each.calls
            work(each)
            row(name, each.calls - before, taken)


def on_its_own(server):
    def minute():
        # With lives to spare, the whole minute is spent in play.
        steps = [{"press": "space"}, {"set": "lives", "value": 1000}, {"wait": 3599}, {"expect": "scene == 'playing'"}]
        server.call("game_play", steps=steps)

    table("The canvas example", "Work", "ms")
    row("a minute of game time", median_ms(minute, runs=5))
    row("read the score", median_ms(lambda: server.call("game_look", select=["score"]), runs=200))
    row("screenshot", median_ms(lambda: server.call("game_look", screenshot=True), runs=10))
    row("stop, and launch a new browser", median_ms(lambda: (server.call("game_stop"), launch(server)), runs=3))


def main():
    with tempfile.TemporaryDirectory() as scratch, ours("--toolsets", "play", cwd=EXAMPLE) as server:
        launch(server)
        against_the_relay(server, Path(scratch))
        against_playwright(server, Path(scratch))
        on_its_own(server)


if __name__ == "__main__":
    main()
