from web.browser import launched, page, play


async def test_a_name_stays_with_its_variable_when_a_later_search_finds_another_first(tmp_path):
    script = """
      var length = 4;
      const { proxy, revoke } = Proxy.revocable({}, {}); revoke();
      function startBoss() {
        let hp = 500;
        (function loop() { hp--; requestAnimationFrame(loop) })();
      }
      (function () {
        let hp = 3;
        addEventListener("keydown", ({ key }) => { hp--; startBoss() });
      })();
    """
    async with launched(page(tmp_path, script)) as agent:
        assert await play(agent, select=["hp", "length"]) == [3, 4]
        assert await play(agent, {"press": "a"}, select=["hp", "hp_2"]) == [2, 498]
