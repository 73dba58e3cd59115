"""A recording notices values that no path names, and still survives a rename."""

import pytest
from support import connect, need_program, write_config

LOVE = """
local rules = require("lib.rules")
world, enemies, player = love.physics.newWorld(), {}, { __xp = 0 }
love.physics.newBody(world, 0, 0, "dynamic"):setLinearVelocity(10, 0)
for n = 1, 9 do enemies[{ place = n, hp = 5 }] = true end
function love.update(dt) world:update(dt) end
function love.keypressed()
  for enemy in pairs(enemies) do enemy.hp = enemy.hp - 1 end
  player.__xp = player.__xp + 2
  rules.earn(3)
end
"""
RULES = "local score = 0 return { earn = function(points) score = score + points end }"
PAGE = """<p id="hud"></p><p>Version 1.2</p><script>
class Player { #gold = 0; earn() { hud.textContent = `Gold ${this.#gold += 5}` } }
const player = new Player();
player.earn();
onkeydown = () => player.earn();
</script>"""
EDITS = {
    "main.lua": {
        ("(10, 0)", "(-90, 0)"): "world.bodies[0]",
        ("hp - 1", "hp - 2"): "key.hp",
        ("__xp + 2", "__xp + 1"): "player.__xp",
        ("earn(3)", "earn(0)"): "score",
        ("hp", "health"): None,
    },
    "index.html": {("+= 5", "+= 4"): "on_screen.Gold", ("Gold", "Coins:"): None, ("1.2", "1.3"): None},
}


@pytest.mark.parametrize(("program", "name", "source"), [("love", "main.lua", LOVE), ("chromium", "index.html", PAGE)])
async def test_edits(tmp_path, program, name, source):
    need_program(program)
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/rules.lua").write_text(RULES)
    (tmp_path / name).write_text(source)
    async with connect(write_config(tmp_path, game={"headless": True})) as agent:
        await agent.json("game_launch", seed=1)
        await agent.json("game_play", steps=[{"wait": 2}, {"press": "a"}, {"press": "a"}, {"wait": 9}])
        assert "not_compared" not in await agent.json("game_record", name="run")
        for edit, path in EDITS[name].items():
            (tmp_path / name).write_text(source.replace(*edit))
            if path:
                assert path in str((await agent.error("game_replay", path="run"))["differences"]), edit
            else:
                assert (await agent.json("game_replay", path="run"))["passed"], edit
