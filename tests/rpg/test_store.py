"""Games outlive servers, and servers share them."""

import sqlite3
from contextlib import closing
from pathlib import Path

import psutil
import pytest
import trio
from playbridge.bridge.sharing.claims import user_home
from playbridge.tools.rpg import store
from rpg.table import APPS, WORLD, Table, table
from support import connect, spawn


@pytest.fixture
def file():
    return user_home() / "rpg.sqlite3"


def execute(file, script):
    with closing(sqlite3.connect(file)) as sql:
        sql.executescript(script)


def kill_server(folder):
    (server,) = [each for each in psutil.Process().children() if str(folder) in each.cmdline()]
    server.kill()


async def test_a_whole_game_with_the_server_killed_on_the_way(tmp_path):
    def server():
        return spawn(tmp_path, "--toolsets", "rpg", "--project", tmp_path, **APPS)

    async with server() as agent:
        game = await Table.create(agent)
        await game.offer()
        await game.choose("Fight", 0)
        await game.set("characters[0].hp", 4)
        await game.offer("Hold", "Jump", story="The bridge sways.")
        await game.set("characters[1].hp", 9)
        before = await game.get()
        kill_server(tmp_path)
    async with server() as agent:
        (found,) = (await agent.json("listGames", title="salt"))["games"]
        game = Table(agent, found["gameId"])
        assert await game.get() == before
        await game.choose("Jump", 1)
        dying = {"fieldSelector": "characters[0].hp", "value": 0, "isGameOver": True}
        ending = (await game.call("updateGame", **dying, gameOverReason="The river won.")).structured_content
        assert [change["description"] for change in ending["changes"]] == ["14 → 9 (-5)", "4 → 0 (-4)"]
        kill_server(tmp_path)
    async with connect(tmp_path, ["rpg"]) as agent:
        restart = await Table(agent, game.id).text("selectRestart")
        assert "The river won." in restart and "Decisions: 2" in restart and "Next: createGame" in restart
        await Table.create(agent)
        assert [each["phase"] for each in (await agent.json("listGames"))["games"]] == ["narrate", "over"]


async def test_two_servers_lose_none_of_each_others_updates(tmp_path):
    # Large enough for edits to gather, and small enough for them to be folded in several times.
    async with table(tmp_path, {"padding": "x" * 4000}) as first, connect(tmp_path, ["rpg"]) as agent:
        second = Table(agent, first.id)
        async with trio.open_nursery() as nursery:
            for number in range(15):
                nursery.start_soon(first.set, f"first.n{number}", number)
                nursery.start_soon(second.set, f"second.n{number}", number)
        expected = {f"n{number}": number for number in range(15)}
        for game in (first, second):
            assert (await game.get())["state"] == {"padding": "x" * 4000, "first": expected, "second": expected}
        await second.text("deleteGame")
        for tool in ("getGame", "deleteGame"):
            assert (await first.agent.failure(tool, gameId=first.id))["code"] == "unknown-game"


async def test_a_change_that_cannot_be_saved_is_not_reported_or_remembered(tmp_path, file):
    async with table(tmp_path) as game:
        execute(file, "CREATE TRIGGER full BEFORE UPDATE ON games BEGIN SELECT RAISE(ABORT, 'disk full'); END")
        assert await game.refused("updateGame", fieldSelector="gold", value=1) == "bad-store"
        assert (await game.get())["state"] == WORLD


async def test_the_first_format_still_opens(tmp_path, file):
    execute(file, (Path(__file__).parent / "format-1.sql").read_text(encoding="utf-8"))
    async with connect(tmp_path, ["rpg"]) as agent:
        game = Table(agent, (await agent.json("listGames"))["games"][0]["gameId"])
        read = await game.get()
        assert read["state"] == {"title": "Spél", "party": [{"hp": 4}], "story": {"progress": "A door."}, "gold": 3}
        assert read["pendingDeltas"] == ["party 1 › hp (party[0].hp): 10 → 4 (-6)", "gold (gold): now 3"]
        assert "- Run\n- Open" in await game.choose("Open", 0)


@pytest.mark.parametrize("code", ["newer-store", "bad-store"])
async def test_a_store_that_cannot_be_read_is_left_alone(tmp_path, file, code):
    if code == "newer-store":
        execute(file, f"PRAGMA user_version = {store.VERSION + 1}")
    else:
        file.write_bytes(b"not a database" * 100)
    before = file.read_bytes()
    async with connect(tmp_path, ["rpg"]) as agent:
        assert (await agent.failure("createGame", initialStateInJson={}))["code"] == code
    assert file.read_bytes() == before


async def test_a_damaged_game_hides_no_other_and_can_be_deleted(tmp_path, file):
    async with table(tmp_path) as damaged:
        sound = await Table.create(damaged.agent)
    execute(file, f"UPDATE snapshots SET state = '{{' WHERE game = '{damaged.id}'")
    async with connect(tmp_path, ["rpg"]) as agent:
        assert (await agent.failure("getGame", gameId=damaged.id))["code"] == "bad-store"
        assert (await agent.json("listGames"))["total"] == 2
        assert (await agent.json("getGame", gameId=sound.id))["state"] == WORLD
        await agent.text("deleteGame", gameId=damaged.id)
    with closing(sqlite3.connect(file)) as sql:
        assert sql.execute("SELECT game FROM snapshots").fetchall() == [(sound.id,)]


async def test_the_number_of_games_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MAX_GAMES", 1)
    async with table(tmp_path) as game:
        assert (await game.agent.failure("createGame", initialStateInJson={}))["code"] == "too-many-games"
        await game.text("deleteGame")
        await Table.create(game.agent)
