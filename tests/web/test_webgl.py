"""Drawing that nobody sees is left out, and nobody can tell."""

import json
import subprocess

from playbridge.clients import JS
from support import need_program
from web.browser import PAGES, copy, launched, page, picture_of, play


async def test_pictures_and_what_a_game_reads_back_are_those_of_the_present_frame(tmp_path):
    page(copy(PAGES, tmp_path), body='<canvas></canvas><script type="module" src="webgl.js"></script>')
    async with launched(tmp_path) as agent:
        for frame in (20, 21, 50):
            await play(agent, {"until": f"frame == {frame}"})
            picture = picture_of(await agent.call("game_look", screenshot=True))
            strips = [picture.getpixel((x * picture.width // 1280, 20)) for x in (25, 75, 125)]
            assert strips == [(frame, 0, 0), (0, frame, 0), (0, 0, 2 * frame)]
        steps = [step for name in ("read", "copy", "misuse") for step in ({"wait": 5}, {"call": name})]
        assert list((await agent.json("game_play", steps=steps))["results"].values()) == [55, 60, "TypeError"]


QUEUE = """
import { COLOR, DEPTH, DrawQueue } from %s;
const ran = [], queue = new DrawQueue(), shadows = {};
const add = (name, target, writes, wipes = 0, reads = []) =>
  queue.calls.push({ method: () => ran.push(name), args: [], frame: 1, effect: { target, writes, wipes, reads } });
add("depth that stays", null, COLOR | DEPTH);
add("old shadows", shadows, DEPTH);
add("old scene", null, COLOR, 0, [shadows]);
add("clear shadows", shadows, DEPTH, DEPTH);
add("shadows", shadows, DEPTH);
add("clear", null, COLOR, COLOR);
add("scene", null, COLOR, 0, [shadows]);
queue.run();
console.log(JSON.stringify(ran));
"""


def test_only_drawing_that_is_cleared_before_it_is_read_is_left_out():
    script = QUEUE % json.dumps((JS / "drawqueue.js").as_uri())
    argv = [need_program("node"), "--input-type=module", "--eval", script]
    ran = json.loads(subprocess.run(argv, capture_output=True, timeout=60, check=True).stdout)
    assert ran == ["depth that stays", "clear shadows", "shadows", "clear", "scene"]
