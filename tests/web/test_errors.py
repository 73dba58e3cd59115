"""Every way that a page can fail ends a play, and a sound page stays quiet."""

from web.browser import launched, page, play

# What the page does, and what the error must say.
FAILURES = {
    "window.onerror = () => true; setTimeout(() => null.swallowed)": "swallowed",
    "addEventListener('error', (e) => e.stopImmediatePropagation(), true); setTimeout(() => null.hidden)": "hidden",
    "setTimeout(() => { throw { code: 'plain object' } })": "plain object",
    "Promise.reject(new DOMException('my own', 'AbortError'))": "AbortError: my own",
    "Promise.reject(new DOMException('needs a user gesture', 'NotSupportedError'))": "NotSupportedError",
    "console.error('as text')": "as text",
    "console.assert(1 > 2, 'order')": "Assertion failed: order",
    "try { null.logged } catch (e) { console.log('oops', e) }": "logged",
    "try { null.stacked } catch (e) { console.warn(e.stack) }": "stacked",
    "try { null.worded } catch (e) { console.info('failed: ' + e.message) }": "worded",
    "try { null.alerted } catch (e) { alert(e) }": "alerted",
    "console.log({ level: 'info', error: new Error('in a field') })": "in a field",
    "try { null.grouped } catch (e) { console.groupCollapsed(e.stack) }": "grouped",
    "add('p', { textContent: 'Crashed: ' + new Error('in the document').stack })": "in the document",
    "try { null.drawn } catch (e) { add('canvas').getContext('2d').fillText(e, 0, 9) }": "drawn",
    "console.error('x'.repeat(9000), new Error('at the end'))": "xxx",
    "for (let i = 0; i < 3000; i++) console.error('on purpose', i); console.error('the real one')": "the real one",
    "new Image().src = 'sprite.png'": "sprite.png",
    "document.createElement('img').src = 'broken.png'": "broken.png",
    "new Audio('jump.wav')": "jump.wav",
    "fetch('level.json')": "level.json",
    "const x = new XMLHttpRequest(); x.open('GET', 'map.tmx'); x.send()": "map.tmx",
    "add('link', { rel: 'stylesheet', href: 'look.css' })": "look.css",
    "add('script', { src: 'late.js' })": "late.js",
    "add('script', { src: cdn + 'engine.js' })": "engine.js",
    "add('script', { type: 'module', src: 'imports.js' })": "absent.js",
    "document.write('<script>null.rewritten</' + 'script>')": "rewritten",
}
HARMLESS = [
    "console.assert(true); console.warn('no gamepad'); console.log('0 errors'); console.warn(new Error().stack)",
    "console.error('Warning: Each child in a list should have a unique key.')",
    "console.error('x'.repeat(3500), 'on purpose', 'x'.repeat(3500))",
    "document.body.requestFullscreen(); document.exitFullscreen().catch(console.error)",
    "document.onpointerlockerror = () => console.error('no lock'); document.body.requestPointerLock()",
    "screen.orientation.lock('landscape').catch((e) => console.error('Cannot turn: ' + e.message))",
    "const sound = new Audio(); sound.play(); sound.pause()",
    "new Image().src = ''; add('link', { rel: 'icon', href: 'icon.png' }); fetch('api/scores')",
    "add('script', { src: cdn + 'lib.min.js', onerror: () => add('script', { src: 'lib-1.2.js' }) })",
    "dispatchEvent(new Event('error'))",
    "add('p', { textContent: 'Error: love is not defined' })",
    "const box = add('div'); new ResizeObserver(() => { box.style.height ||= '9px' }).observe(box)",
]


async def test_failures_end_a_play_and_harmless_things_do_not(tmp_path):
    (tmp_path / "broken.png").write_text("not a picture")
    (tmp_path / "imports.js").write_text("import './absent.js'")
    (tmp_path / "lib-1.2.js").write_text("")
    acts = [*HARMLESS, *FAILURES]
    script = f"""
      const add = (tag, fields) => document.body.appendChild(Object.assign(document.createElement(tag), fields));
      const cdn = `http://localhost:${{location.port}}/`;
      const acts = [{", ".join(f"() => {{ {act} }}" for act in acts)}];
      playbridge.command("act", ({{ index }}) => acts[index]());
    """
    (tmp_path / "playbridge.toml").write_text('[games.page]\nengine = "web"\nexpected_errors = ["on purpose"]')
    async with launched(page(tmp_path, script)) as agent:
        for index, act in enumerate(acts):
            steps = [{"call": "act", "args": {"index": index}}, {"wait": 3}]
            if act in HARMLESS:
                await play(agent, *steps)
            else:
                error = await agent.error("game_play", steps=steps)
                assert (error["code"], FAILURES[act] in str(error)) == ("game-error", True), (act, error)


async def test_a_page_with_no_loop_goes_on_after_an_error_that_it_logged_while_loading(tmp_path):
    script = "var presses = 0; onkeydown = () => presses++; console.error('no save file')"
    async with launched(page(tmp_path, script)) as agent:
        assert "no save file" in str(await agent.error("game_play", steps=[{"wait": 1}]))
        assert await play(agent, {"press": "a"}, select=["presses"]) == [1]
