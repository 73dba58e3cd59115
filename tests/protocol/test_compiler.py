from playbridge.protocol.compiler import compile_steps, unknown_name
from playbridge.protocol.messages import Hello
from playbridge.protocol.steps import Step

STEPS = [Step(press="Enter"), Step(hold="jump", frames=2), Step(click=[1, 2]), Step(text="a"), Step(wait=1)]
ACTIONS = [step.to_wire() for step in STEPS]
ABILITIES = {"capabilities": ("keys", "pointer"), "inputs": ("jump",)}


def test_a_client_of_primitives_gets_nothing_else():
    press, hold, click, text, wait = compile_steps(ACTIONS, Hello(1, primitives=True, **ABILITIES))
    assert [[each["op"] for each in step] for step in (press, hold, click, text)] == [
        ["gap", "down", "wait", "up"],
        ["down", "wait", "up"],
        ["move", "gap", "down", "wait", "up"],
        ["type", "wait"],
    ]
    assert [press[1]["key"], hold[1]["frames"], click[2]["key"], wait] == ["return", 2, "mouse.left", ACTIONS[-1]]


def test_any_other_client_gets_whole_steps_and_no_mouse_keys():
    hello = Hello(1, **ABILITIES)
    assert compile_steps(ACTIONS, hello) == [{"op": "press", "key": "return"}, *ACTIONS[1:]]
    assert unknown_name(ACTIONS, hello) is None
    assert unknown_name([*ACTIONS, {"op": "down", "key": "mouse.left"}], hello).step == 5
