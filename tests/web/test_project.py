"""Installing into, reading and serving a game's folder. No browser runs here."""

import http.client
import os
import socket
import subprocess
from urllib.parse import urlsplit

import pytest
import trio
from playbridge.bridge.config import GameConfig
from playbridge.engines.base import detect, engine_named
from playbridge.engines.web.folder import serve_folder
from playbridge.engines.web.pipe import pipes_to
from playbridge.protocol.errors import Failure
from support import need_program
from web.browser import EXAMPLES, install, page

TAG = b'<script src="playbridge.js"></script>'


def test_emptysock_is_told_from_other_pages(tmp_path):
    assert detect(page(tmp_path)) == "web"
    (tmp_path / "package.json").write_text('{"dependencies": {"@emptysock/engine": "0.1.0"}}')
    assert detect(tmp_path) == "emptysock"


def test_a_game_that_is_only_launched_is_left_untouched(tmp_path):
    assert install(page(tmp_path), None) == []
    assert [path.name for path in tmp_path.iterdir()] == ["index.html"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"\xef\xbb\xbf<p>\r\n\t<SCRIPT src=a.js>", b"\xef\xbb\xbf<p>\r\n\t" + TAG + b"\r\n\t<SCRIPT src=a.js>"),
        (b"<!-- <script> -->Sp\xe9l<script>", b"<!-- <script> -->Sp\xe9l" + TAG + b"\n<script>"),
    ],
)
def test_the_tag_goes_before_the_first_script_once_and_no_other_byte_changes(tmp_path, before, after):
    (tmp_path / "index.html").write_bytes(before)
    assert len(install(tmp_path, 1234)) == 3
    assert install(tmp_path, 1234) == []
    assert install(tmp_path, 4321) == ["Updated playbridge.js"]
    assert (tmp_path / "index.html").read_bytes() == after


def test_a_file_of_the_users_is_never_replaced(tmp_path):
    (page(tmp_path) / "playbridge.js").write_text("mine")
    with pytest.raises(Failure, match="did not write it"):
        install(tmp_path, 1234)
    assert (tmp_path / "playbridge.js").read_text() == "mine"


def test_emptysock_gets_one_import_which_does_nothing_where_there_is_no_page(tmp_path):
    engine = tmp_path / "node_modules/@emptysock/engine"
    engine.mkdir(parents=True)
    (engine / "index.js").write_text("")
    (tmp_path / "package.json").write_text('{"type": "module"}')
    (tmp_path / "src").mkdir()
    main = '// The game.\r\nimport "@emptysock/engine";\r\nconsole.log(playbridge.active);\r\n'
    (tmp_path / "src/start.js").write_bytes(b"\xef\xbb\xbf" + main.encode())
    page(tmp_path, body='<script type="module" src="/src/start.js"></script>')
    assert install(tmp_path, None, "emptysock")[-1] == 'Added to src/start.js: import "./playbridge.js";'
    assert install(tmp_path, None, "emptysock") == []
    assert (tmp_path / "src/start.js").read_bytes().decode() == '\ufeffimport "./playbridge.js";\r\n' + main
    # A game's own unit tests import the entry module too, where there is no page.
    ran = subprocess.run(
        [need_program("node"), "src/start.js"], cwd=tmp_path, capture_output=True, text=True, timeout=30
    )
    assert (ran.stdout, ran.stderr) == ("false\n", "")


def test_inputs_are_guessed_from_the_games_own_sources(tmp_path):
    def guess(root):
        return engine_named("web").guess_inputs(GameConfig(name="game", engine="web", root=root))

    assert guess(EXAMPLES / "canvas") == ["left", "right", "space"]
    page(tmp_path, "switch (e.keyCode) { case 38: x = 40.5 } if (e.which == 80 || e.key === 'q' || e.code == 'KeyW');")
    (tmp_path / "library.min.js").write_text("'KeyZ'")
    (tmp_path / "phaser-3.90.js").write_text("'KeyY'")
    (tmp_path / "three-in-a-row.js").write_text("'KeyX'")
    install(tmp_path, 1234)
    assert guess(tmp_path) == ["p", "q", "up", "w", "x"]


async def test_only_the_folders_plain_files_are_served_and_only_to_this_machine(tmp_path, nursery):
    root = tmp_path / ".games" / "game"
    (root / ".git").mkdir(parents=True)
    (root / "empty").mkdir()
    for secret in (tmp_path / "outside.txt", root / ".env", root / ".git/config"):
        secret.write_text("secret")
    (page(root) / "é x.mjs").write_text("1")
    refused = ["/.env", "/%2eenv", "/.git/config", "/../../outside.txt", "/..%2f..%2foutside.txt", "/empty/", "/%00"]
    if os.name == "posix":
        (root / "out.txt").symlink_to(tmp_path / "outside.txt")
        (root / "env.txt").symlink_to(root / ".env")
        refused += ["/out.txt", "/env.txt"]
    port = urlsplit(await nursery.start(serve_folder, root)).port

    def get(path, host="localhost"):
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=10)
        connection.request("GET", path, headers={"Host": host})
        response = connection.getresponse()
        connection.close()
        return response.status, response.getheader("Content-Type")

    assert await trio.to_thread.run_sync(get, "/?level=2") == (200, "text/html")
    assert await trio.to_thread.run_sync(get, "/%C3%A9%20x.mjs") == (200, "text/javascript")
    assert (await trio.to_thread.run_sync(get, "/", "rebound.example"))[0] == 403
    assert {path: (await trio.to_thread.run_sync(get, path))[0] for path in refused} == dict.fromkeys(refused, 404)


def test_a_socket_can_be_reached_through_two_pipes_as_a_browser_on_windows_needs():
    ours, theirs = socket.socketpair()
    with ours, theirs, pipes_to(theirs) as (reading, writing):
        ours.settimeout(30)
        ours.sendall(b"ask")
        os.write(writing, os.read(reading, 9).upper())
        assert ours.recv(9) == b"ASK"
        ours.close()
        assert os.read(reading, 9) == b""
