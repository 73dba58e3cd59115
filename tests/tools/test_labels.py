import json

from playbridge.fakes import Game


class Menus(Game):
    size = (3136, 1000)  # twice as wide as a screenshot
    SCREENS = (
        [("> Start <", 200, 100), ("> Start <", 202, 102), ("Restart", 200, 300)],
        [("Card", 20, 20), ("Table", 420, 220), ("x", 600, 20), ("x", 600, 80)],
    )

    def load(self):
        return {"screen": 0, "way": []}

    def targets(self):
        return self.SCREENS[self.state["screen"]]

    def click(self, button):
        if self.pointer == (200, 100):
            self.state["screen"] = 1

    def update(self):
        if self.buttons and self.state["screen"]:
            self.state["way"].append([*self.buttons, *self.pointer])


async def test_each_label_is_looked_up_when_its_step_is_next(bridge):
    async with bridge(classic=False, paused=True, game=Menus()) as (agent, _):
        assert (await agent.json("game_look", targets=True))["targets"] == [
            ["> Start <", 100, 50],
            ["Restart", 100, 150],
        ]
        steps = [{"click": "start"}, {"drag": "Card", "to": "Table", "frames": 2, "touch": True}, {"click": "[5, 5]"}]
        played = await agent.json("game_play", steps=steps, select=["way"])
        drag = [["touch", 20, 20], ["touch", 220, 120], ["touch", 420, 220]]
        assert played["state"]["way"] == [["left", 200, 100], *drag, ["left", 10, 10]]

        failed = await agent.failure("game_play", steps=[{"wait": 2}, {"move": "Card"}, {"click": "Tab"}, {"wait": 9}])
        assert (failed["error"]["code"], failed["error"]["step"], failed["applied"]) == ("no-label", 2, 2)
        assert failed["frame"] == played["frame"] + 2
        assert 'The screen has "Table" at [210,110], "Card"' in failed["error"]["message"]
        assert '"x" at [300,10], "x" at [300,40]' in (await agent.error("game_play", steps=[{"click": "x"}]))["message"]


async def test_a_step_that_cannot_be_is_refused_whole(bridge):
    async with bridge(classic=False, paused=True, game=Menus()) as (agent, fake):
        for step, code, word in [
            ({"drag": [1, 1]}, "bad-step", "needs to"),
            ({"drag": [1, 1], "to": [2, 2], "frames": 5000}, "bad-step", "at most"),
            ({"click": [1, 1], "touch": True, "button": "right"}, "bad-step", "no button"),
            ({"axis": "triggerleft", "value": -1}, "bad-step", "from 0 to 1"),
            ({"press": "pad.a"}, "unsupported", "gamepad"),
            ({"wheel": 1}, "unsupported", "wheel"),
        ]:
            error = await agent.error("game_play", steps=[{"wait": 1}, step])
            assert (error["code"], word in error["message"]) == (code, True), json.dumps(error)
        assert fake.game.frame == 0
