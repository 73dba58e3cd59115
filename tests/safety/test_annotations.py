from support import connect


async def test_a_tool_that_runs_or_replaces_anything_says_so(tmp_path):
    async with connect(tmp_path, ["play", "defold", "rpg", "toolkit"]) as agent:
        hints = {tool.name: tool.annotations for tool in (await agent.client.list_tools()).tools}
    runs = {"game_play", "defold_input", "defold_bridge", "defold_run", "defold_test", "gameframe_run_tool"}
    for name in (*runs, "game_launch", "game_explore"):
        assert (hints[name].read_only_hint, hints[name].open_world_hint) == (None, True), name
    assert all(hints[name].destructive_hint for name in (*runs, "updateGame"))
    assert hints["game_look"].read_only_hint
