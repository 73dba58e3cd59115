"""What `init`, `doctor` and a launch make of an EmptySock project's files."""

import json

import pytest
from playbridge.bridge.config import GameConfig
from playbridge.engines.base import detect, engine_named
from playbridge.protocol.errors import Failure
from support import connect
from web.browser import install, page
from web.ide import MAIN, template

IMPORT = 'import "../playbridge.js";\n'


def init(folder):
    return install(folder, None, "emptysock")


def faults(folder):
    game = GameConfig(name="game", engine="emptysock", root=folder)
    return [f"{fault.message} {fault.hint}" for fault in engine_named("emptysock").check(game)]


async def refusal(agent):
    return str(await agent.failure("game_launch"))


def files_of(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("main", "fault", "tab"), [(None, "does not exist", "src/main.ts"), (MAIN, "does not import", "playbridge.play.ts")]
)
async def test_each_command_leads_from_an_untouched_template_to_play(tmp_path, main, fault, tab):
    assert detect(template(tmp_path, main)) == "emptysock"
    assert faults(tmp_path)[0].startswith(f"The entry module src/main.ts {fault}")
    async with connect(tmp_path) as agent:
        assert "playbridge init" in await refusal(agent)
        advice = init(tmp_path)[-1]
        assert f"make {tab} the active tab" in advice
        assert advice in await refusal(agent)
    assert (tmp_path / "src/main.ts").read_text().startswith(IMPORT + (main or ""))
    assert (faults(tmp_path), init(tmp_path)) == ([], [])


def test_a_client_beside_the_entry_module_moves_to_the_root(tmp_path):
    init(template(tmp_path, 'import "./playbridge.js";\nimport "@emptysock/engine";\n'))
    assert (tmp_path / "src/main.ts").read_text() == IMPORT + 'import "@emptysock/engine";\n'


@pytest.mark.parametrize(
    ("manifest", "named"),
    [
        ("{", "emptysock.project.json"),
        ("{}", "names no entry"),
        (json.dumps({"entryPoint": 3}), "entryPoint"),
        (json.dumps({"entryPoint": "../main.ts"}), "outside"),
        (json.dumps({"entryPoint": "lib/main.ts"}), "lib/main.ts"),
    ],
)
def test_a_project_file_that_leads_nowhere_changes_nothing(tmp_path, manifest, named):
    (template(tmp_path) / "emptysock.project.json").write_text(manifest)
    before = files_of(tmp_path)
    with pytest.raises(Failure, match=named):
        init(tmp_path)
    assert files_of(tmp_path) == before
    assert named in faults(tmp_path)[0]


def test_only_a_module_gets_an_import(tmp_path):
    scripts = {
        "levels.js": "// Levels that we import from Tiled.\nvar LEVELS = [];\n",
        "game.js": 'var HELP = `\nimport "level.json"\n`;\n',
        "start.js": '/* A game. */ import{Game}from"@emptysock/engine";\n',
    }
    for name, text in scripts.items():
        (tmp_path / name).write_text(text)
    tags = '<script src="levels.js"></script><script src="./game.js"></script>'
    page(tmp_path, body=tags)
    assert init(tmp_path)[-1].startswith("Added to index.html")
    page(tmp_path, body=f"{tags}<script src='start.js?v=2' TYPE=module></script>")
    assert init(tmp_path)[-1].startswith("Added to start.js")
    assert [name for name, text in scripts.items() if (tmp_path / name).read_text() != text] == ["start.js"]
