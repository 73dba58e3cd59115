"""Each source of time that a page can reach follows game time, or is reported."""

from web.browser import launched, page, play

# Work that the browser does in real time. Each calls `done`, on the frame given.
WORK = {
    "crypto.subtle.digest('SHA-256', new Uint8Array(5e6)).then(done)": 0,
    "canvas.toBlob(done)": 0,
    "Object.assign(new FileReader(), { onload: done }).readAsText(big)": 0,
    "(async () => { for await (const chunk of big.stream()); done() })()": 0,
    "fetch('index.html').then((r) => r.body.pipeThrough(new TextDecoderStream()).getReader().read()).then(done)": 0,
    "caches.open('saves').then(done)": 0,
    "let n = 50; onmessage = () => (n-- ? postMessage(0) : done()); postMessage(0)": 0,
    "new IntersectionObserver(done).observe(canvas)": 0,
    "new ResizeObserver(done).observe(canvas); setTimeout(() => { canvas.width = 9 }, 90)": 6,
    "AbortSignal.timeout(100).onabort = done": 5,
    "scheduler.postTask(done, { delay: 200 })": 11,
    "shadow.appendChild(document.createElement('p')).animate({ opacity: [0, 1] }, 500).onfinish = done": 29,
    "const s = new AudioBufferSourceNode(audio, { buffer, playbackRate: 2 }); s.start(1.25); s.onended = done": 44,
    "const s = audio.createOscillator(); s.addEventListener('ended', done); s.start(); s.stop(1.5)": 29,
}


async def test_the_browsers_other_clocks_and_work_follow_game_time(tmp_path):
    script = f"""
      const canvas = document.querySelector("canvas"), big = new Blob(["x".repeat(3e6)]), audio = new AudioContext();
      const shadow = document.querySelector("div").attachShadow({{ mode: "closed" }});
      const buffer = audio.createBuffer(1, 8000, 8000), volume = audio.createGain().gain, seen = {{ ends: [] }};
      volume.setValueAtTime(0, 0).linearRampToValueAtTime(1, 4);
      let frame = -60;
      requestAnimationFrame(function loop() {{ frame++; requestAnimationFrame(loop) }});
      playbridge.expose("seen", seen);
      playbridge.command("start", () => {{
        [{", ".join(f"(done) => {{ {work} }}" for work in WORK)}].forEach((work, index) =>
          work(() => {{ seen.ends[index] = frame }}));
        seen.dates = [
          new Intl.DateTimeFormat("en", {{ timeZone: "UTC", timeStyle: "medium", hour12: false }}).format(),
          Temporal.Now.plainDateTimeISO("UTC").toString(),
          new (new Date().constructor)().toISOString(),
          new Date(document.lastModified).toISOString(),
        ];
        seen.clocks = [
          performance.mark("a").startTime, performance.measure("b").duration, new Event("c").timeStamp,
          Date.now() - performance.timing.navigationStart, new File([], "d").lastModified - performance.timeOrigin,
          audio.currentTime * 1000, volume.value * 4000,
        ].map(Math.round);
        seen.blob = URL.createObjectURL(big);
      }});
      playbridge.command("hush", async () => {{ await audio.suspend(); return audio.state }});
      playbridge.command("clock", () => audio.currentTime);
      playbridge.command("stray", () => {{
        crypto.subtle.generateKey({{ name: "AES-GCM", length: 128 }}, true, ["encrypt"]);
        performance.getEntries();
        audio.createAnalyser().getByteFrequencyData(new Uint8Array(1));
        document.body.insertAdjacentHTML("beforeend", "<svg><rect><animate/></rect></svg>");
      }});
    """
    async with launched(page(tmp_path, script, "<canvas></canvas><div></div>")) as agent:
        (seen,) = await play(agent, {"wait": 60}, {"call": "start"}, {"wait": 60}, select=["seen"])
        assert dict(zip(WORK, seen.pop("ends"), strict=True)) == WORK
        assert seen == {
            "dates": ["12:00:02", "2025-01-01T12:00:02", "2025-01-01T12:00:02.000Z", "2025-01-01T12:00:01.000Z"],
            "clocks": [1000] * 7,
            "blob": "blob:1",
        }
        reply = await agent.json("game_play", steps=[{"call": "hush"}, {"wait": 30}, {"call": "clock"}])
        assert list(reply["results"].values()) == ["suspended", 2]
        assert (await agent.wait_for())["exact"]
        await play(agent, {"call": "stray"})
        assert set((await agent.wait_for())["inexact"]) == {
            *("a random key", "the timing of loads", "an audio analyser", "an SVG animation")
        }
