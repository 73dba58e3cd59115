"""What a launched page sees of time and input, and what playbridge sees of it."""

import trio
from playbridge.engines.web import ENGINE
from playbridge.engines.web.page import run_page
from web.browser import launched, page, play


async def test_state_is_found_wherever_a_game_keeps_it(tmp_path):
    (tmp_path / "wallet.js").write_text("let coins = 7; export function earn() { coins++ }")
    (tmp_path / "main.js").write_text("""
      import { earn } from "./wallet.js";
      class Arena {
        ticks = 0;
        tick() { this.ticks++; earn(); requestAnimationFrame(this.tick.bind(this)) }
      }
      new Arena().tick();
    """)
    script = """
      var old = 1; let modern = 2; const fixed = 3; window.added = { element: document.body };
      const canvas = document.querySelector("canvas");
      let reads = 0;
      const odd = { get costly() { return ++reads }, map: new Map([[1, "a"]]), set: new Set([2]), big: 5n,
                    bytes: new Uint8Array(2), when: new Date(0), half: "\\ud800" };
      function startRound() {
        let score = 0;
        (function loop() { if (++score < 5) requestAnimationFrame(loop) })();
      }
      (function () {
        let rounds = 0;
        addEventListener("keydown", () => { rounds++; startRound() });
      })();
    """
    body = '<canvas id="playbridge"></canvas><script type="module" src="main.js"></script>'
    async with launched(page(tmp_path, script, body)) as agent:
        odd = {
            "map": {"1": "a"},
            "set": [2],
            "big": 5,
            "bytes": [0, 0],
            "when": "1970-01-01T00:00:00.000Z",
            "half": "�",
        }
        plain = {"old": 1, "modern": 2, "fixed": 3, "added": {"element": "<body>"}, "reads": 0, "odd": odd}
        # The search has run none of the game's functions, and no getter.
        assert await play(agent, select=[""]) == [plain | {"rounds": 0, "coins": 8, "arena": {"ticks": 1}}]
        steps = [{"set": "coins", "value": 100}, {"press": "a"}, {"until": "score == 4"}]
        assert await play(agent, *steps, select=["coins", "arena.ticks", "rounds"]) == [103, 4, 1]
        assert await play(agent, {"wait": 9}, select=["score"]) == [5]  # of a loop that has ended
        assert await play(agent, {"press": "a"}, select=["score", "rounds"]) == [2, 2]
        assert "constant" in (await agent.error("game_play", steps=[{"set": "fixed", "value": 4}]))["message"]


async def test_a_game_that_only_its_framework_holds_is_found_and_the_framework_is_not_listed(tmp_path):
    (tmp_path / "phaser.min.js").write_text("""
      window.Phaser = { VERSION: 3, start(game) {
        const clock = { game };
        (function step() { clock.game.update(); requestAnimationFrame(step) })();
      } };
    """)
    script = "Phaser.start({ score: 0, update() { this.score++ } })"
    async with launched(page(tmp_path, script, '<script src="phaser.min.js"></script>')) as agent:
        assert await play(agent, {"wait": 2}, select=["", "Phaser.VERSION"]) == [{"game": {"score": 3}}, 3]


async def test_every_clock_and_every_load_follows_game_time(tmp_path):
    script = """
      const began = Date.now(), seen = { ticks: 0, chained: 0, awaited: 0, order: [] };
      setInterval(() => seen.ticks++, 100);
      clearTimeout(setTimeout(() => seen.order.push("cleared"), 5));
      cancelAnimationFrame(requestAnimationFrame(() => seen.order.push("cancelled")));
      setTimeout((word) => seen.order.push(word), 9, "second");
      setTimeout("seen.order.push('first')", 8);
      setTimeout(() => {
        seen.second = [new Date() - began, ...[performance.now(), document.timeline.currentTime].map(Math.round)];
      }, 1000);
      (function chain() { seen.chained++; setTimeout(chain) })();
      (async () => { for (;;) { await new Promise(requestAnimationFrame); await null; seen.awaited++ } })();
      onkeydown = async () => {
        const image = Object.assign(new Image(), { onload: () => { seen.image = image.width } });
        image.src = "dot.svg";
        seen.level = await (await fetch("level.json")).json();
      };
      onclick = () => { for (const end = Date.now() + 5; Date.now() < end; ); seen.spun = confirm("Sure?") };
    """
    (tmp_path / "level.json").write_text("[1]")
    (tmp_path / "dot.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="3" height="3"/>')
    async with launched(page(tmp_path, script)) as agent:
        expected = {"ticks": 10, "chained": 251, "awaited": 60, "order": ["first", "second"], "second": [1000] * 3}
        assert await play(agent, {"wait": 60}, select=["seen"]) == [expected]
        assert await play(agent, {"down": "a"}, select=["seen.level", "seen.image"]) == [[1], 3]
        assert await play(agent, {"click": [1, 1]}, select=["seen.spun"]) == [True]


async def test_input_looks_real_to_old_and_new_games(tmp_path):
    body = """<canvas style="margin:10px;display:block"></canvas>
      <form style="position:fixed;top:200px" onsubmit="seen.push(this[0].value); return false"><input></form>
      <a style="position:fixed;top:300px" href="http://localhost:1/">another site</a>
      <a style="position:fixed;top:400px" href="index.html">again</a>"""
    script = """
      var seen = [];
      document.onkeydown = document.onkeypress = (e) => {
        if (e.target === document.body) seen.push([e.type, e.key, e.code, e.keyCode, e.which, e.shiftKey].join());
      };
      for (const type of ["mouseenter", "pointerdown", "mouseup", "click", "contextmenu"])
        document.querySelector("canvas").addEventListener(type, (e) => seen.push([type, e.offsetX, e.buttons].join()));
    """
    async with launched(page(tmp_path, script, body)) as agent:

        async def seen_in(*steps):
            return (await play(agent, {"set": "seen", "value": []}, *steps, select=["seen"]))[0]

        assert await seen_in({"press": "left"}, {"down": "lshift"}, {"press": "a"}, {"up": "lshift"}) == [
            "keydown,ArrowLeft,ArrowLeft,37,37,false",
            "keydown,Shift,ShiftLeft,16,16,true",
            "keydown,A,KeyA,65,65,true",
            "keypress,A,KeyA,65,65,true",
        ]
        assert await seen_in({"click": [40, 40]}, {"click": [50, 40], "button": "right"}) == [
            *("mouseenter,30,0", "pointerdown,30,1", "mouseup,30,0", "click,30,0"),
            *("pointerdown,40,2", "contextmenu,40,2", "mouseup,40,0"),
        ]
        typing = [{"click": [20, 210]}, {"text": "Adé!x"}, {"press": "backspace"}, {"press": "return"}]
        assert await seen_in(*typing) == ["Adé!"]
        assert "kept from leaving" in await agent.text("game_play", steps=[{"click": [20, 308]}, {"wait": 1}])
        error = await agent.error("game_play", steps=[{"click": [20, 408]}, {"wait": 9}])
        assert error["code"] == "game-quit"


async def test_the_screen_is_the_text_that_shows_now(tmp_path):
    script = """
      const pen = document.querySelector("canvas").getContext("2d"), label = document.createElement("canvas");
      label.getContext("2d").fillText("cached", 0, 10);
      pen.fillText("right", 200, 20); pen.strokeText("left", 10, 20); pen.fillText("left", 11, 21);
      pen.translate(0, 100); pen.fillText("below", 10, 0); pen.resetTransform();
      pen.drawImage(label, 0, 50);
      onkeydown = ({ key }) => requestAnimationFrame(() => {
        if (key === "a") { pen.fillRect(0, 0, 100, 30); pen.fillText("new", 10, 25) }
        else pen.canvas.width += 0;
      });
    """
    async with launched(page(tmp_path, script, "<canvas></canvas><p>shown</p><p hidden>hidden</p>")) as agent:
        screens = [
            (await agent.json("game_play", steps=steps, screen=True))["screen"].split("\n")
            for steps in ([], [{"press": "a"}], [{"press": "b"}])
        ]
    assert screens == [
        ["left right", "cached", "below", "shown"],
        ["right", "new", "cached", "below", "shown"],
        ["shown"],
    ]


async def test_a_guest_runtime_supplies_state_inputs_and_slow_commands(tmp_path):
    script = """
      const inside = { jumps: 0, mail: [] };
      playbridge.guest({
        engine: "guest", lacks: ["set"], state: () => ({ jumps: inside.jumps }),
        inputs: () => ["jump"], input: (name, isDown) => { inside.jumps += isDown },
        commands: () => ["double"], call: (name, { n }) => new Promise((resolve) => inside.mail.push([resolve, n])),
      });
      setInterval(() => inside.mail.splice(0).forEach(([reply, n]) => reply(2 * n)), 16);
    """
    async with launched(page(tmp_path, script)) as agent:
        assert (agent.launch_reply["inputs"], "set" in agent.launch_reply["capabilities"]) == (["jump"], False)
        reply = await agent.json(
            "game_play", steps=[{"press": "jump"}, {"call": "double", "args": {"n": 4}}], select=[""]
        )
        assert (reply["frame"], reply["state"][""], list(reply["results"].values())) == (2, {"jumps": 1}, [8])


async def test_frame_0_can_wait_for_a_runtime_that_needs_frames_to_load(tmp_path, monkeypatch):
    monkeypatch.setattr(ENGINE, "run", lambda launch: run_page(launch, tmp_path, engine="guest", awaitGuest=True))
    script = "setTimeout(() => playbridge.guest({ state: () => ({ now: Math.round(performance.now()) }) }), 500)"
    async with launched(page(tmp_path, script)) as agent:
        reply = await agent.json("game_look", select=["now"])
        assert (reply["frame"], reply["state"]) == (0, {"now": 500})


async def test_animations_and_their_events_follow_game_time(tmp_path):
    body = """<style>
      div { position: absolute; left: 0; width: 9px; height: 9px }
      @keyframes slide { to { left: 600px } }
      #pipe { animation: slide 1s linear 2 } #card { transition: left 500ms linear }
    </style><div id="pipe"></div><div id="card"></div><div id="ghost"></div>"""
    script = """
      let frame = 0, left = [], events = [], rate = 0;
      const note = (event) => events.push([event.type, frame]);
      for (const type of ["animationstart", "animationiteration", "webkitAnimationEnd"]) addEventListener(type, note);
      card.ontransitionend = note;
      const fade = ghost.animate({ left: ["0px", "60px"] }, 1000);
      fade.onfinish = note;
      requestIdleCallback(() => note({ type: "idle" }));
      onkeydown = ({ key }) => {
        if (key === "t") card.style.left = "300px";
        if (key === "r") { fade.reverse(); rate = fade.playbackRate }
        if (key === "p") pipe.style.animationPlayState = pipe.style.animationPlayState ? "" : "paused";
      };
      requestAnimationFrame(function loop() {
        frame++; left = [pipe, card, ghost].map((each) => each.offsetLeft); requestAnimationFrame(loop);
      });
    """
    async with launched(page(tmp_path, script, body)) as agent:
        assert agent.launch_reply["exact"]
        assert await play(agent, {"hold": "t", "frames": 15}, select=["left"]) == [[150, 150, 15]]
        await agent.call("game_look", screenshot=True)  # which takes real frames
        steps = [{"down": "r"}, {"hold": "p", "frames": 5}]
        assert await play(agent, *steps, select=["left", "rate"]) == [[150, 200, 10], -1]
        (events,) = await play(agent, {"hold": "p", "frames": 20}, {"wait": 100}, select=["events"])
        # Each comes before the animation frame in which it falls due, so the count is one behind.
        assert dict(events) == {
            "animationstart": 0,
            "idle": 0,
            "transitionend": 29,
            "finish": 29,
            "animationiteration": 64,
            "webkitAnimationEnd": 124,
        }


async def test_a_game_that_uses_real_time_is_not_called_exact(tmp_path):
    script = """
      const uses = {
        a: () => new Worker("empty.js"),
        b: () => { const sound = new Audio(); sound.play(); sound.currentTime },
        c: () => new WebSocket(`ws://${location.host}/`),
        d: () => document.body.append(document.createElement("iframe")),
        e: () => import("./empty.js"),
        v: () => { new WebSocket(`ws://${location.host}/`, "vite-hmr"); new Audio().currentTime },
      };
      onkeydown = ({ key }) => uses[key]();
    """
    (tmp_path / "empty.js").write_text("")
    async with launched(page(tmp_path, script)) as agent:
        await play(agent, {"press": "v"})
        assert (await agent.wait_for())["exact"]
        assert "uses a worker" in await agent.text("game_play", steps=[{"press": "a"}])
        assert not (await agent.wait_for())["exact"]
        await play(agent, *({"press": key} for key in "bcde"))
        with trio.fail_after(30):
            while len(things := (await agent.wait_for())["inexact"]) < 5:
                await play(agent, {"wait": 1})
        assert set(things) == {"a worker", "an audio or video clock", "a WebSocket", "an iframe", "import()"}

        await agent.json("game_stop")
        page(tmp_path, "new Audio().onended = () => {}")
        reply = await agent.json("game_launch", headless=True)
        assert (reply["exact"], reply["inexact"]) == (False, ["an audio or video clock"])


async def test_a_page_of_buttons_shows_its_state_without_libraries_or_the_port(tmp_path):
    (tmp_path / "jquery-3.7.js").write_text("""
      (function () { let guid = 0; addEventListener("click", () => guid++) })();
      window.p5 = Object.assign(() => {}, { instance: { frameCount: 0 } }); window.frameCount = 0;
      function Runner() { this.speed = 6; addEventListener("keyup", this.stop.bind(this)) }
      Runner.prototype = { stop() { this.speed = 0 } };
      new Runner();
    """)
    body = """<script src="jquery-3.7.js"></script><button>Flip</button><script type="module">
      const address = new URL("a.png", location).href, cache = { [address]: 1 }, loaded = new Map([[address, address]]);
      let moves = 0;
      document.querySelector("button").onclick = () => { moves += cache[address] * loaded.size };
    </script>"""
    async with launched(page(tmp_path, body=body)) as agent:
        address = "http://127.0.0.1/a.png"
        steps = [{"set": f'cache["{address}"]', "value": 5}, {"click": [9, 9]}]
        addresses = {"address": address, "cache": {address: 5}, "loaded": {address: address}}
        assert await play(agent, *steps, select=[""]) == [addresses | {"moves": 5, "runner": {"speed": 6}}]


async def test_variables_are_found_through_a_listener_that_unpacks_its_event(tmp_path):
    body = """<script type="module">
      const typed = [], __webpack_exports__ = {};
      addEventListener("keydown", ({ key, target: { tagName } }) => typed.push(key, tagName, __webpack_exports__.x));
    </script>"""
    async with launched(page(tmp_path, body=body)) as agent:
        assert await play(agent, {"press": "a"}, select=[""]) == [{"typed": ["a", "BODY", None]}]


async def test_input_reaches_nothing_that_a_player_could_not(tmp_path):
    body = """<style>body > :not(style, script) { display: block; height: 50px; width: 99px; margin: 0 }</style>
      <button disabled><b>off</b></button><button inert>inert</button>
      <button onclick="this.style.display = `none`">once</button>
      <form onsubmit="seen.push('submit'); return false"><input><button disabled>go</button></form>"""
    script = """
      var seen = [];
      for (const button of document.querySelectorAll("button"))
        for (const type of ["mousedown", "mouseup", "click", "keydown"])
          button.addEventListener(type, () => seen.push(`${type} ${button.textContent}`));
    """
    async with launched(page(tmp_path, script, body)) as agent:
        steps = [*({"click": [50, y]} for y in (25, 75, 125)), {"press": "return"}, {"press": "space"}]
        steps += [{"click": [50, 110]}, {"press": "return"}]
        assert await play(agent, *steps, select=["seen"]) == [["mousedown once", "mouseup once", "click once"]]
        assert "outside the window" in str(await agent.error("game_play", steps=[{"click": [5000, 9]}]))
