import re
import subprocess

import pytest
from defold_engine.rig import EXAMPLE, copy_project, game_in
from playbridge.engines.base import engine_named
from playbridge.engines.defold import ENGINE
from playbridge.playtest.session.project import Project
from playbridge.protocol.errors import Failure
from support import PLAYBRIDGE

INSTANCE = b'instances {\n  id: "!playbridge"\n  prototype: "/playbridge/client.go"\n}\n'


@pytest.fixture
def root(tmp_path):
    return copy_project(EXAMPLE, tmp_path / "game", install=False)


def contents(root):
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def test_init_says_what_it_changed_and_then_changes_nothing(root):
    before = contents(root)
    said = subprocess.run([*PLAYBRIDGE, "init"], cwd=root, capture_output=True, text=True, check=True).stdout
    after = contents(root)
    assert all(part in said for part in ("playbridge/", "main/main.collection", "playbridge.release = 0"))
    assert [name for name in sorted(before) if after[name] != before[name]] == ["game.project", "main/main.collection"]
    assert {name.partition("/")[0] for name in after.keys() - before.keys()} == {"playbridge"}
    assert ENGINE.install(game_in(root)) == []
    assert contents(root) == after


@pytest.mark.parametrize(("bom", "end"), [(b"", b"\n"), (b"\xef\xbb\xbf", b"\r\n")])
@pytest.mark.parametrize(
    ("rest", "edited"),
    [
        (b"", b"\n\n[script]\nshared_state = 1\n"),
        (
            b"\n[script]\n\n[project]\ntitle = caf\xe9\n",
            b"\n[script]\nshared_state = 1\n\n[project]\ntitle = caf\xe9\n",
        ),
    ],
)
def test_edits_keep_every_other_byte(root, bom, end, rest, edited):
    def saved(text):
        return bom + text.replace(b"\n", end)

    start, objects = b"[bootstrap]\n main_collection=/main/main.collectionc", b"scale_along_z: 0\n"
    (root / "game.project").write_bytes(saved(start + rest))
    (root / "main/main.collection").write_bytes(saved(b'name: "main"\n' + objects))
    ENGINE.install(game_in(root))
    assert (root / "game.project").read_bytes() == saved(start + edited + b"\n[playbridge]\nrelease = 0\n")
    assert (root / "main/main.collection").read_bytes() == saved(b'name: "main"\n' + INSTANCE + objects)


def test_an_old_client_is_updated_but_a_checkout_with_crlf_is_not(root):
    ENGINE.install(game_in(root))
    installed = contents(root)
    (root / "playbridge/game.lua").write_bytes(installed["playbridge/game.lua"].replace(b"\n", b"\r\n"))
    (root / "playbridge/json.lua").write_bytes(installed["playbridge/json.lua"] + b"-- old\n")
    assert ENGINE.install(game_in(root)) == ["Wrote 1 of the client's files in playbridge/"]
    assert contents(root)["playbridge/json.lua"] == installed["playbridge/json.lua"]


def test_every_module_that_the_client_requires_is_installed(root):
    ENGINE.install(game_in(root))
    files = contents(root)
    # bob sees only literal names, and the engine has no other modules.
    required = {name for data in files.values() for name in re.findall(r"\brequire\((.*?)\)", data.decode())}
    assert {name.strip('"').replace(".", "/") + ".lua" for name in required} <= files.keys()


@pytest.mark.parametrize(
    ("name", "text", "code"),
    [
        ("playbridge/game.lua", "return 'mine'", "bad-file"),
        ("game.project", "[bootstrap]\nmain_collection = /gone.collectionc\n", "not-found"),
        ("game.project", "[bootstrap]\nmain_collection = /../other.collectionc\n", "outside-root"),
    ],
)
def test_a_refusal_leaves_the_project_as_it_was(root, name, text, code):
    (root / name).parent.mkdir(exist_ok=True)
    (root / name).write_text(text)
    before = contents(root)
    with pytest.raises(Failure) as refusal:
        ENGINE.install(game_in(root))
    assert refusal.value.code == code
    assert contents(root) == before


def test_the_users_own_choices_are_left_to_them(root):
    project = root / "game.project"
    project.write_text(project.read_text().replace("shared_state = 1", "shared_state = 0\n[playbridge]\nrelease = 1"))
    (root / "main/bridge.lua").write_text("server:listen(1) return handlers[request.cmd]")
    before = project.read_text()
    left = [line for line in ENGINE.install(game_in(root)) if line.startswith("Left to you")]
    assert ["shared_state" in left[0], "main/bridge.lua" in left[1]] == [True, True]
    assert project.read_text() == before


def test_inputs_are_guessed_from_the_binding_file(root):
    assert ENGINE.guess_inputs(game_in(root)) == ["left", "right", "up", "down", "confirm", "touch"]
    (root / "input/game.input_binding").unlink()
    assert ENGINE.guess_inputs(game_in(root)) == []


def test_with_no_config_a_game_is_looked_for_where_its_client_listens(root):
    ENGINE.install(game_in(root))
    (game,) = Project(root, {}).config.usable
    ports = re.search(r"NATIVE_PORT, HTML5_PORT = (\d+), (\d+)", (root / "playbridge/defold/wire.lua").read_text())
    assert [game.engine, game.port, engine_named("defold_html5").default_port] == ["defold", *map(int, ports.groups())]
