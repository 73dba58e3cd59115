"""Every tool, called with arguments drawn from its own schema and with any JSON at all."""

import json
import os

import pytest
import trio
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis_jsonschema import from_schema
from playbridge.bridge.system.loopback import free_port
from playbridge.fakes import World, websocket_game
from playbridge.tools.server.arguments import input_schema
from playbridge.tools.server.reply import MAX_WHOLE
from playbridge.tools.toolsets import TOOLSETS, load_toolset
from support import connect, write_config

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 12))
# Names that exist, so that calls get past the first look-up; and text that paths and parsers dislike.
WORDS = ["cave", "hero", "1", "Transform", "player.hp", "enemies[0]", "sparks", "start", "left", "", ".", "a/b", "a\0"]
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from([10**400, 1e308, -0.0, *WORDS]) | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["x", "y", "type"]), inner),
    max_leaves=5,
)


def draw_calls(tool):
    schema, drawn = input_schema(tool.arguments), []
    # A random name would end nearly every call at once.
    schema["properties"] = {
        name: each for name, each in schema["properties"].items() if name not in ("game", "project")
    }
    spoilers = st.dictionaries(st.sampled_from([*schema["properties"], "game"]), anything, max_size=1)

    @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(from_schema(schema | {"additionalProperties": False}), spoilers)
    def collect(valid, spoiler):
        drawn.extend([valid, valid | spoiler] if spoiler else [valid])

    collect()
    return drawn


@pytest.mark.parametrize("name", TOOLSETS)
def test_no_arguments_crash_a_tool(name, tmp_path, monkeypatch):
    calls = [(tool.name, arguments) for tool in load_toolset(name).tools for arguments in draw_calls(tool)]
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    port = free_port()
    env = {"EMPTYSOCK_BRIDGE_PORT": port, "GWP_MCP_PORT": free_port(), "GWP_OPEN_BROWSER": 0, "GWP_MCP_WAIT_APP_MS": 1}

    async def main():
        async with (
            connect(write_config(tmp_path, cave={"engine": "fake"}), ["play", name], env) as agent,
            websocket_game(World(), port, fps=None),
        ):
            if name == "emptysock":
                await agent.wait_for("live", game="emptysock")
            for tool, arguments in calls:
                if name in ("play", "defold"):
                    await agent.call("game_launch")
                # Only work whose length the arguments choose may still be going.
                with trio.move_on_after(0.3) if tool in ("game_play", "game_explore") else trio.fail_after(30):
                    result = await agent.call(tool, **arguments)
                    text = result.content[-1].text
                    assert len(text) <= MAX_WHOLE and "Traceback" not in text, (tool, arguments)
                    if result.is_error:
                        reply = json.loads(text)
                        error = reply["error"] if isinstance(reply["error"], dict) else reply
                        assert error["code"] != "internal" and error["next"], (tool, arguments, text)

    trio.run(main)
