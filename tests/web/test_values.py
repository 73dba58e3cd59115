"""The client reads any value, on a page that has changed the language."""

from web.browser import launched, page, play


async def test_any_value_is_read_and_no_path_names_another_thing(tmp_path):
    script = """
      const { proxy: revoked, revoke } = Proxy.revocable({}, {}); revoke();
      const sparse = []; sparse[4e9] = 7;
      const detached = new Uint8Array(4); detached.buffer.transfer();
      const hero = { hp: 1 };
      const odd = {
        revoked, angry: new Proxy({}, { ownKeys() { throw new Error("no keys") } }), detached, [Symbol()]: 1,
        when: new Date(NaN), foreign: frames[0], parsed: JSON.parse('{"__proto__": 1, "$more": 2, "$$more": 3}'),
        alike: new Map([[1, "number"], ["1", "text"], [2, "alone"]]),
        mixed: new Map([[0, "zero"], [hero, "mine"]]),
      };
      class Enemy { target; prize = null }
      const game = { sparse, enemy: new Enemy(), scores: new Map([[{}, 1]]), seen: new Set([1]) };
      playbridge.expose("odd", odd); playbridge.expose("game", game); playbridge.expose("late", () => null.hp);
    """
    async with launched(page(tmp_path, script, "<iframe sandbox></iframe>")) as agent:
        odd, late = await play(agent, {"wait": 1}, select=["odd", "late"])
        assert late.startswith("<unreadable: TypeError")
        assert odd.pop("revoked").startswith("<unreadable: TypeError")
        assert odd == {
            "angry": "<unreadable: Error: no keys>",
            "detached": [],
            "when": None,
            "foreign": "<Window>",
            "parsed": {"__proto__": 1, "$$more": 2, "$$$more": 3},
            "alike": {"1 (number)": "number", "1 (string)": "text", "2": "alone"},
            "mixed": {"0": "zero", "$pairs": [[{"hp": 1}, "mine"]]},
        }
        truths = [
            "7 in game.sparse and not (8 in game.sparse) and any(item == null for item in game.sparse)",
            'odd.parsed["$$more"] == 2 and not exists(odd.alike[1]) and not exists(late)',
            "not exists(game.enemy.target) and game.enemy.target == null and exists(game.enemy.prize)",
        ]
        steps = [*({"expect": truth} for truth in truths), {"set": "game.scores[0][1]", "value": 5}]
        assert await play(agent, *steps, select=["game.scores[0][1]", "game.enemy"]) == [
            5,
            {"target": None, "prize": None},
        ]
        assert (await agent.error("game_play", steps=[{"expect": "late != 0"}]))["code"] == "bad-type"
        assert (await agent.error("game_play", steps=[{"set": "game.seen[0]", "value": 2}]))["code"] == "bad-step"


async def test_a_game_may_change_the_language_and_take_the_browsers_names(tmp_path):
    script = """
      Array.prototype.toJSON = Object.prototype.toJSON = () => "mine";
      Array.from = Array.prototype.find = Array.prototype.entries = Array.prototype.at = () => -1;
      String.prototype.replaceAll = String.prototype.includes = Object.keys = JSON.stringify = () => "mine";
      Object.prototype.each = Object.prototype.set = Object.prototype.key = function () { throw new Error("mine") };
      var length = 3, innerWidth = "wide";
      let rows = [[1, 2], ["a"]];
      onkeydown = () => { rows[0][0]++; console.log(rows) };
    """
    async with launched(page(tmp_path, script, '<img name="hidden"><i id="playbridgeSettings"></i>')) as agent:
        steps = [{"press": "a"}, {"expect": "2 in rows[0]"}, {"set": "rows[1]", "value": ["b"]}, {"click": [9, 9]}]
        reply = await agent.json("game_play", steps=steps, select=["rows"])
        assert (reply["state"]["rows"], reply["logs"]) == ([[2, 2], ["b"]], ['[[2,2],["a"]]'])
        assert (await agent.wait_for())["exact"]
