"""The page itself, opened from disk in Chromium."""

import trio
from playbridge.cli.report import write_report
from playbridge.playtest.replay import quiet
from playbridge.playtest.session.project import Project
from report.projects import GOLD, HOSTILE, TO_DEBT, own_game, playtest, roguelike
from web.browser import users_tab

LUMINANCE = "getComputedStyle(document.body).%s.match(/\\d+/g).reduce((sum, each) => sum + Number(each), 0) / 3"


async def write(folder, steps, **fields):
    await write_report(Project(folder), playtest(folder, "run", steps, **fields), folder / "page.html", (), quiet)
    return (folder / "page.html").as_uri()


async def text(tab, selector):
    return await tab.run(f"document.querySelector({selector!r}).textContent")


async def press(tab, *keys, **options):
    for key in keys:
        await tab.devtools.call("Input.dispatchKeyEvent", type="keyDown", key=key, **options)
    return await text(tab, "#place")


async def click(tab, selector, across=0.5):
    box = await tab.run(f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()")
    at = {"x": box["x"] + box["width"] * across, "y": box["y"] + box["height"] / 2, "button": "left", "clickCount": 1}
    for kind, buttons in (("mousePressed", 1), ("mouseReleased", 0)):
        await tab.devtools.call("Input.dispatchMouseEvent", type=kind, buttons=buttons, **at)
    return await text(tab, "#place")


async def check_navigation(tab):
    assert (await text(tab, "#verdict"), await text(tab, "#place")) == ("Failed", "steps[5] · frame 6")
    assert "player.gold5 → -3" in await text(tab, "#changes")
    assert await tab.run("document.querySelector('#picture').decode().then(() => picture.naturalWidth)") == 352
    assert await press(tab, "ArrowLeft", "t") == "steps[4] · frame 5"
    assert "gold 5" in await tab.run("document.querySelector('#stage').innerText")
    assert "for 8 gold" not in await text(tab, "#logs")
    assert await text(tab, "#plots output") == "5"
    assert await press(tab, "Home", "ArrowLeft") == "launch · frame 0"
    assert await press(tab, "ArrowRight", modifiers=8) == "steps[5] · frame 6"
    assert await click(tab, "#plots .field", 0.25) == "steps[1] · frame 2"
    assert await press(tab, "f") == "steps[5] · frame 6"
    assert await click(tab, ".step:nth-child(4)") == "steps[2] · frame 3"
    assert await press(tab, "ArrowDown") == "steps[3] · frame 4"
    await press(tab, "p")
    with trio.fail_after(30):
        while await text(tab, "#play") == "Pause":
            await trio.sleep(0.05)
    assert await text(tab, "#place") == "steps[5] · frame 6"


async def check_choosing_plots(tab):
    drawn = "[...document.querySelectorAll('#plots code')].map((each) => each.textContent)"
    first, *others = await tab.run(drawn)
    await click(tab, "#plots button")
    assert await tab.run(drawn) == others
    await tab.run("add.selectedIndex = 1; add.dispatchEvent(new Event('change'))")
    assert await tab.run(drawn) == [first, *others]


async def check_schemes_and_widths(tab):
    for scheme, sign in (("light", 1), ("dark", -1)):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        await tab.devtools.call("Emulation.setEmulatedMedia", features=features)
        assert sign * await tab.run(f"{LUMINANCE % 'backgroundColor'} - {LUMINANCE % 'color'}") > 150
    for width in (340, 900):
        size = {"width": width, "height": 700, "deviceScaleFactor": 1, "mobile": False}
        await tab.devtools.call("Emulation.setDeviceMetricsOverride", **size)
        assert await tab.run("document.documentElement.scrollWidth") <= width


async def check_text_stays_text(tab):
    assert await tab.run("[document.title, document.images.length, document.scripts.length]") == ["run failed", 1, 2]
    for place in ("#note", "#message", "#screen", "#logs"):
        assert HOSTILE in await text(tab, place), place
    await press(tab, "ArrowLeft")
    for place in ("#changes", "#steps", "#plots"):
        assert "</script><img src=x" in await text(tab, place), place
    # Were markup ever to get in, the policy would still stop it.
    planted = """new Promise((done) => {
      addEventListener("securitypolicyviolation", (event) => done(event.effectiveDirective));
      document.body.append(Object.assign(document.createElement("script"), { text: "document.title = 1" }));
    })"""
    assert (await tab.run(planted), await tab.run("document.title")) == ("script-src-elem", "run failed")


async def test_the_page_in_a_browser(tmp_path):
    """One test, since starting the browser takes longer than all the checks."""
    finding = await write(roguelike(tmp_path / "finding"), TO_DEBT, invariants=[GOLD])
    (tmp_path / "hostile").mkdir()
    steps = [{"call": name, "args": {"text": HOSTILE}} for name in ("say", "shout")]
    hostile = await write(own_game(tmp_path / "hostile", "Parrot"), steps, note=HOSTILE)
    empty = await write(roguelike(tmp_path / "empty"), [])
    async with users_tab(tmp_path) as tab:
        for domain in ("Runtime", "Log"):
            await tab.devtools.call(f"{domain}.enable")
        with tab.devtools.events("Runtime.exceptionThrown", "Log.entryAdded") as complaints:
            await tab.go(empty)
            assert await text(tab, "#verdict") == "Passed"
            await tab.go(finding)
            await check_navigation(tab)
            await check_choosing_plots(tab)
            await check_schemes_and_widths(tab)
            await tab.go(hostile + "#text")
            await check_schemes_and_widths(tab)
            assert not complaints.statistics().current_buffer_used, complaints.receive_nowait()
        await check_text_stays_text(tab)
