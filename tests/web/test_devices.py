"""Repeats, double clicks, drags, pointer lock, touch, the wheel and labels, as a page gets them."""

from web.browser import launched, page, play

BOXES = """<style>div { height: 100px; width: 100px; overflow: auto }</style>
  <div id="card"></div><div id="list"><p style="height: 900px"></p></div><div id="view"></div>"""
LOGGER = """
  var seen = [], top_ = 0;
  for (const type of "keydown click dblclick pointerup touchstart touchmove touchend mousedown".split(" "))
    addEventListener(type, (event) => seen.push(`${type} ${event.target.id}${event.repeat ? "again" : ""}`.trim()));
  card.onpointerdown = (event) => card.setPointerCapture(event.pointerId);
  view.onclick = () => view.requestPointerLock();
  document.onpointerlockchange = () => seen.push(`lock ${document.pointerLockElement?.id}`);
  view.onmousemove = (event) => document.pointerLockElement && seen.push(`look ${event.movementX} ${event.clientX}`);
  onkeyup = () => (top_ = list.scrollTop);
"""


async def test_each_device_sends_what_a_real_one_would(tmp_path):
    async with launched(page(tmp_path, LOGGER, BOXES)) as agent:

        async def seen(*steps):
            return (await play(agent, {"set": "seen", "value": []}, {"wait": 40}, *steps, select=["seen"]))[0]

        assert await seen({"hold": "a", "frames": 33}, {"wait": 9}) == ["keydown", "keydown again", "keydown again"]
        assert await seen({"hold": "lshift", "frames": 40}) == ["keydown"]
        click = ["mousedown card", "pointerup card", "click card"]
        assert await seen({"click": [9, 9]}, {"click": [9, 9]}) == [*click, *click, "dblclick card"]
        assert await seen({"click": [9, 9]}, {"wait": 40}, {"click": [9, 9]}) == click * 2
        assert await seen({"drag": [9, 9], "to": [50, 150]}) == click

        tap = ["touchstart card", "pointerup card", "touchend card"]
        assert await seen({"click": [9, 9], "touch": True}) == [*tap, "mousedown card", "click card"]
        swipe = {"drag": [9, 9], "to": [50, 150], "frames": 1, "touch": True}
        assert await seen(swipe) == [tap[0], "touchmove card", *tap[1:]]

        assert await play(agent, {"move": [9, 150]}, {"wheel": -2}, {"press": "a"}, select=["top_"]) == [200]
        locked = await seen({"click": [9, 250]}, {"move": [5009, 250]}, {"press": "escape"})
        assert locked[3:] == ["lock view", "look 5000 9", "lock undefined"]


async def test_labels_name_what_a_player_can_see_and_reach(tmp_path):
    body = """<canvas width="100" height="50" style="display: block; width: 400px; height: 200px"></canvas>
      <button><b>Deal</b></button> <input placeholder="Name"> <button aria-label="Close">x</button><p>Level <!---->2</p>
      <p hidden>Hidden</p><p style="position: absolute; top: 2000px">Far</p>
      <p style="position: absolute; top: 500px">Covered</p>
      <div style="position: absolute; top: 490px; width: 300px; height: 90px; background: red"></div>"""
    script = """
      var clicks = [];
      const sign = new OffscreenCanvas(50, 20), context = sign.getContext("2d");
      Object.assign(context, { textAlign: "right", textBaseline: "top" }).fillText("START", 49, 0);
      const canvas = document.querySelector("canvas"), screen = canvas.getContext("2d");
      screen.drawImage(sign, 50, 30);
      const inked = (x, y, width, height) => screen.getImageData(x, y, width, height).data.some(Boolean);
      const isOnText = (x, y) => inked(0, 0, x, y) && inked(x, y, 100, 50) && inked(x - 5, y - 2, 10, 4);
      onclick = ({ target, x, y }) => clicks.push(target === canvas ? isOnText(x / 4, y / 4) : target.textContent);
    """
    async with launched(page(tmp_path, script, body)) as agent:
        targets = (await agent.json("game_look", targets=True))["targets"]
        assert [label for label, *_ in targets] == ["START", "Deal", "Name", "x", "Close", "Level 2"]
        steps = [{"click": "start"}, {"click": "Deal"}, {"click": "Close"}]
        assert await play(agent, *steps, select=["clicks"]) == [[True, "Deal", "x"]]
        assert (await agent.error("game_play", steps=[{"click": "Covered"}]))["code"] == "no-label"
