"""Notes, `advise`, and the advice that failures carry."""

import os
import sys

import pytest
from playbridge.tools.toolkit import signatures
from toolkit.kit import entry, kit, note, notes, python, write

VOCABULARY = """# Facets
### platform
- `windows-9x`: the old line.
  Also: win98, windows 95
### api
- `glide`: 3dfx. Also: voodoo
"""
RUNAWAY = note(signatures=["(a|aa)+$"])
CONTRACT = [sys.executable, "-m", "playbridge.fakes", "contract"]


async def advised(agent, text, **arguments):
    return {row["id"]: row["score"] for row in (await agent.json("advise", text=text, **arguments))["notes"]}


async def test_scores(tmp_path):
    files = notes(
        README=VOCABULARY,
        _draft=note(tags=["cave"]),
        signed=note(signatures=[r"^fatal: code \d{3}$"]),
        facet=note(platform=["windows-9x"], api=["glide"], biome=["dark cave"], tags="cave, unused"),
        titled=note("Flicker of the sprites", fix="one1 two2 three3 four4 five5 six6 seven7"),
        twin=note(id="a-twin", tags=["cave"]),
        tied=note(tags=["cave"]),
    )
    async with kit(tmp_path, files) as agent:
        found = await advised(agent, "The sprites flicker in a dark cave on Windows 95\nFATAL: code 123\nbye")
        assert list(found.items()) == [("signed", 100), ("facet", 36), ("a-twin", 12), ("tied", 12), ("titled", 8)]
        assert await advised(agent, "one1 two2 three3 four4 five5 six6 seven7") == {"titled": 6}
        assert await advised(agent, "one1 and the caves of windows") == {}
        assert await advised(agent, "cave\nfatal: code 404", signatures_only=True) == {"signed": 100}
        assert await advised(agent, "cave", max=1) == {"a-twin": 12}
        (row,) = (await agent.json("advise", text="voodoo"))["notes"]
        assert (row["why"], row["path"], row["project"]) == (["api: glide"], "docs/knowhow/facet.md", True)


async def test_briefs(tmp_path):
    files = notes(
        fixed=note("Fixed", fix="Run\nthis:\n\n    make clean", tags=["x11"], tools=["build"]),
        stuck="---\nstatus: dead-end\ntags: [x11]\n---\n## Symptoms\n## Tried\n"
        + "".join(f"- try {n}\n" for n in range(6)),
        pasted=note("Pasted", tags=["x11"]).replace("What to do", "What\N{NO-BREAK SPACE}to  do"),
        plain="---\ntags: [x11]\n---\n# Heading\n\nJust prose.",
    )
    async with kit(tmp_path, files) as agent:
        assert [row["brief"] for row in (await agent.json("advise", text="x11"))["notes"]] == [
            "[solved] Fixed\nRun this: make clean\ntools: build",
            "[solved] Pasted\nFix it.",
            "plain\nJust prose.",
            "[dead-end] stuck\nTried: try 0; try 1; try 2; try 3",
        ]


async def test_a_note_reads_the_same_however_it_was_saved(tmp_path):
    text = "---\nid: 007\ntitle: 'Spél: no'\ntags: [no, 1.10]\nsignatures:\n  - 'a, \\d'\n---\n## What to know\n\nIt.\n"
    forms = [text, "\ufeff" + text.replace("\n", "\r\n"), "\n" + text.replace("---\n", "--- \n")]
    async with kit(tmp_path) as agent:
        for form in forms:
            write(tmp_path, {"docs/knowhow/a.MD": form})
            read = await agent.json("knowhow_entry", id="007")
            assert (read["title"], read["tags"], read["signatures"]) == ("Spél: no", ["no", "1.10"], ["a, \\d"])
            assert read["body"] == "## What to know\n\nIt."
        write(tmp_path, {"docs/knowhow/a.MD": text.replace("It.", "New")})
        assert (await agent.json("knowhow_entry", id="007"))["body"].endswith("New")


@pytest.mark.parametrize(
    ("head", "title", "patterns"),
    [
        ("title: Error: #42 isn't rare\nsignatures: error #\\d+: x", "Error: #42 isn't rare", ["error #\\d+: x"]),
        ("title: `rm` fails\nsignatures:\n- [Ee]: x\n# why\n\n- 'y' z", "`rm` fails", ["[Ee]: x", "'y' z"]),
        ('title: "No CD" at boot\nsignatures:\n\t- a: b', '"No CD" at boot', ["a: b"]),
        ("title: 'Quoted' # why\nsignatures:\n  - 'a' # why\n  - 'b\n    c'", "Quoted", ["a", "b c"]),
        ("title: Two\n  lines\nsignatures: [a, 'b, c']", "Two lines", ["a", "b, c"]),
        ("title: >-\n  Folded: yes\nsignatures:\n  - |-\n    a: b", "Folded: yes", ["a: b"]),
    ],
)
async def test_prose_and_patterns_need_no_quotes(tmp_path, head, title, patterns):
    async with kit(tmp_path, notes(a=f"---\n{head}\nstatus: open # for now\ntags:\n  - x # why\n---\n")) as agent:
        read = await agent.json("knowhow_entry", id="a")
    assert (read["title"], read["signatures"], read["status"], read["tags"]) == (title, patterns, "open", ["x"])
    assert read["era"] == read["seen"] == []


async def test_a_signature_matches_what_a_terminal_shows(tmp_path):
    files = notes(line=note(signatures=["^error: no atlas$"]), word='---\nsignatures: ["\\batlas\\b"]\n---\n')
    async with kit(tmp_path, files) as agent:
        for text in ("a\r\nerror: no atlas\r\nb", "\x1b[1;31merror\x1b[0m: no atlas\x1b[K", "50%\rerror: no atlas"):
            assert await advised(agent, text, signatures_only=True) == {"line": 100, "word": 100}


async def test_a_misspelt_signatures_key_is_reported(tmp_path):
    async with kit(tmp_path, notes(a=note(signature="boom"))) as agent:
        (problem,) = (await agent.json("knowhow_list"))["problems"]
    assert problem == "docs/knowhow/a.md: `signature` is never matched. Did you mean `signatures`?"


BROKEN = {
    "line 2: the text is not UTF-8": b"---\ntitle: caf\xe9\n---\n",
    "line 3: mapping values": "---\nid: bad\nstatus: a: b\n---\n",
    "no closing ---": "---\ntitle: a\n",
    "not made of": "---\n- a\n---\n",
    "`title` must be text": "---\ntitle:\n  - a\n---\n",
    "`signatures` must be a list of texts": "---\nsignatures: [error: x]\n---\n",
    "nests too deeply": "---\na: " + "[" * 600 + "\n---\n",
    "missing )": note(signatures=["(a"]),
    "repeats too often": note(signatures=["((a{999}){999}){999}"]),
    "matches empty text": note(signatures=["boom|"]),
    "the limit is": "x" * (2 << 20),
}


@pytest.mark.parametrize("cause", BROKEN)
async def test_a_broken_note_is_named_and_hides_no_other(tmp_path, cause):
    async with kit(tmp_path, notes(bad=BROKEN[cause], good=note(signatures=["boom"]))) as agent:
        for reply in (await agent.json("knowhow_list"), await agent.json("advise", text="boom")):
            assert [row["id"] for row in reply["notes"]] == ["good"]
            (problem,) = reply["problems"]
            assert problem.startswith("docs/knowhow/bad.md") and cause in problem
        assert (await agent.error("knowhow_entry", id="bad"))["message"] == problem


async def test_a_missing_section_is_reported_and_the_note_still_serves(tmp_path):
    async with kit(tmp_path, notes(thin="---\nstatus: solved\n---\n## Symptoms\n")) as agent:
        listed = await agent.json("knowhow_list")
        assert listed["total"] == 1 and "needs a section Cause and What to do" in listed["problems"][0]
        assert "Did you mean thin?" in (await agent.error("knowhow_entry", id="thim"))["next"]


async def test_a_runaway_signature_is_stopped_and_named(tmp_path, monkeypatch):
    async with kit(tmp_path, notes(a=RUNAWAY, b=note(signatures=["boom"]))) as agent:
        reply = await agent.json("advise", text="a" * 80 + "! boom")
        assert [row["id"] for row in reply["notes"]] == ["b"]
        assert reply["problems"][0].startswith("docs/knowhow/a.md: a signature took too long")
        monkeypatch.setattr("playbridge.tools.toolkit.notes.TOTAL_TIME", signatures.NOTE_TIME / 4)
        reply = await agent.json("advise", text="a" * 80 + "! boom")
        assert "were not tried" in reply["problems"][0]


async def test_the_projects_note_wins_and_no_duplicate_is_silent(tmp_path):
    write(tmp_path / "shared", notes(same=note("Shared"), only=note()))
    files = notes(same=note("Own"), one=note(id="twin"), two=note(id="twin"))
    async with kit(tmp_path / "game", files, entry("toolkit", root="../shared")) as agent:
        own = await agent.json("knowhow_entry", id="same")
        assert (own["title"], own["project"]) == ("Own", True)
        assert (await agent.json("knowhow_entry", id=own["same_id"][0]))["project"] is False
        error = await agent.error("knowhow_entry", id="twin")
        assert error["code"] == "ambiguous-name" and "docs/knowhow/two.md" in error["next"]
        assert len((await agent.json("knowhow_list"))["problems"]) == 2
        write(tmp_path / "game", notes(same="---\n"))
        assert (await agent.error("knowhow_entry", id="same"))["code"] == "bad-file"


async def test_the_folder_variable_is_split_as_the_system_splits_paths(tmp_path, monkeypatch):
    if sys.platform != "win32":
        monkeypatch.setattr(os, "pathsep", ";")
    folders = [
        write(tmp_path / (name if sys.platform == "win32" else f"C:{name}"), {f"{name}.md": note()}) for name in "ab"
    ]
    async with kit(tmp_path, notes(usual=note()), env={"GAMEFRAME_KNOWHOW": ";".join(map(str, folders))}) as agent:
        assert [row["id"] for row in (await agent.json("knowhow_list"))["notes"]] == ["a", "b"]


async def test_a_link_out_of_the_project_is_not_read(tmp_path):
    write(tmp_path, {"private.md": "secret"})
    async with kit(tmp_path / "game", notes(good=note())) as agent:
        (tmp_path / "game/docs/knowhow/leak.md").symlink_to(tmp_path / "private.md")
        assert (await agent.error("knowhow_entry", id="leak"))["code"] == "outside-root"
        assert (await agent.json("knowhow_list"))["total"] == 1


async def test_long_lists_come_in_pages(tmp_path):
    names = [f"n{number:03}" for number in range(120)]
    async with kit(tmp_path, notes(**dict.fromkeys(names, note("A long title " * 10)))) as agent:
        seen, reply = [], {"next_offset": 0}
        while "next_offset" in reply:
            reply = await agent.json("knowhow_list", offset=reply["next_offset"])
            assert 0 < len(reply["notes"]) < reply["total"] and "$cut" not in reply
            seen += [row["id"] for row in reply["notes"]]
        assert seen == names


async def test_a_failed_command_carries_advice_from_output_that_is_not_shown(tmp_path):
    source = "import sys; print('x\\n' * 9000 + 'no atlas\\n' + 'y\\n' * 9000); sys.exit(len(sys.argv) - 1)"
    files = notes(atlas=note(fix="Pack it.", signatures=["^no atlas$"]), other=note(signatures=["never"]))
    async with kit(tmp_path, files, python("build", source, extra_args=True)) as agent:
        failed = await agent.failure("gameframe_run_tool", name="build", args=["fail"])
        assert "no atlas" not in failed["stdout"]
        assert failed["advice"] == [{"id": "atlas", "brief": "[solved] A note\nPack it."}]
        assert "advice" not in await agent.json("gameframe_run_tool", name="build")


async def test_a_game_that_fails_to_start_or_while_played_carries_advice(tmp_path):
    crash = [sys.executable, "-S", "-c", "raise SystemExit('libGL error: no driver')"]
    config = entry("games.crash", engine="fake", run=crash) + entry("games.contract", engine="fake", run=CONTRACT)
    files = notes(gl=note(signatures=["^libGL error"]), boom=note(signatures=["contract crash"]), broken="---\n")
    async with kit(tmp_path, files, config, toolsets=("play", "toolkit")) as agent:
        assert [each["id"] for each in (await agent.failure("game_launch", game="crash"))["advice"]] == ["gl"]
        await agent.text("game_launch", game="contract")
        assert "advice" not in await agent.failure("game_play", game="contract", steps=[{"expect": "1 == 2"}])
        failed = await agent.failure("game_play", game="contract", steps=[{"call": "arm"}, {"wait": 2}])
        assert (failed["error"]["code"], [each["id"] for each in failed["advice"]]) == ("game-error", ["boom"])


async def test_what_a_game_logs_or_the_explorer_finds_carries_advice(tmp_path):
    files = notes(atlas=note(fix="Pack it.", signatures=["^no atlas$"]), boom=note(signatures=["contract crash"]))
    config = entry("games.contract", engine="fake", run=CONTRACT)
    async with kit(tmp_path, files, config, toolsets=("play", "toolkit")) as agent:
        await agent.text("game_launch")
        played = await agent.json("game_play", steps=[{"call": "say", "args": {"text": "no atlas"}}])
        assert played["advice"] == [{"id": "atlas", "brief": "[solved] A note\nPack it."}]
        assert (await agent.json("game_look", logs=True))["advice"] == played["advice"]
        assert "advice" not in await agent.json("game_play", steps=[{"call": "say", "args": {"text": "fine"}}])
        explored = await agent.json("game_explore", actions=[{"call": "arm"}, {"wait": 2}], seed=1, stop_after=1)
        assert [each["id"] for each in explored["advice"]] == ["boom"]


async def test_a_broken_toolkit_does_not_mask_another_tools_failure(tmp_path):
    async with kit(tmp_path, config=entry("toolkit", note="x"), toolsets=("play", "toolkit")) as agent:
        assert (await agent.error("game_look"))["code"] == "no-game"
        assert "Did you mean notes?" in (await agent.error("knowhow_list"))["next"]


async def test_a_heading_typed_with_no_break_spaces_is_a_heading(tmp_path):
    text = note(fix="Pack it.", signatures=["no atlas"]).replace("## What to do", "##\xa0What\xa0to\xa0do")
    async with kit(tmp_path, notes(atlas=text)) as agent:
        assert "Pack it." in await agent.text("advise", text="no atlas")
