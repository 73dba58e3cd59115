import json
import sys

import pytest
from playbridge.bridge.secrets import Secrets
from support import connect, write_config

KEY = "sk-made-up-0123456789abcdef"
GAME = """
import os, trio
from playbridge.fakes import Game, serve_tcp

class Leaky(Game):
    def load(self):
        print("using", os.environ["SCORES_API_KEY"], flush=True)
        self.print("using " + os.environ["SCORES_API_KEY"])
        return {"header": "Bearer " + os.environ["SCORES_API_KEY"], "start": os.environ["SCORES_API_KEY"][:5]}

trio.run(lambda: serve_tcp(Leaky(), int(os.environ["PLAYBRIDGE_PORT"]), paused=True))
"""


@pytest.mark.parametrize(
    ("name", "value", "given"),
    [
        ("LEADERBOARD_API_KEY", KEY, "withheld-LEADERBOARD_API_KEY"),
        ("db_password", "hunter2", "withheld-db_password"),
        ("NPM_AUTHTOKEN", 'a"b\\c-d e f', "withheld-NPM_AUTHTOKEN"),
        ("DATABASE_URL", "postgres://ada:s3cret-word@db/x", "postgres://ada:withheld-DATABASE_URL@db/x"),
        ("SCORES", "9f8e7d6c5b4a39281706f5e4d3c2b1a0", "withheld-SCORES"),
        ("DB_CONN", "User=sa;Password=Sw0rdfish;Db=x", "User=sa;Password=withheld-DB_CONN;Db=x"),
        ("LB_CREDS", "admin:letmein9", "withheld-LB_CREDS"),
        ("BOARD", "123e4567-e89b-12d3-a456-426614174000", "withheld-BOARD"),
        ("JUMP_KEY", "backspace", None),
        ("MONKEY_LEVEL", "jungle-12", None),
        ("TOKENIZERS_PARALLELISM", "disabled", None),
        ("SSH_AUTH_SOCK", sys.executable, None),
        ("HTTPS_PROXY", "http://ada:s3cret-word@proxy", None),
    ],
)
def test_what_a_game_is_given(name, value, given):
    assert Secrets({name: value}).placeholders(()).get(name) == given


def test_a_secret_is_hidden_as_text_and_as_json():
    secrets = Secrets({"A_TOKEN": 'quo"ted-value', "B_TOKEN": 'quo"ted-value-and-more'})
    assert secrets.hide('quo"ted-value-and-more') == "withheld-B_TOKEN"
    assert json.loads(secrets.hide_bytes(json.dumps(['a quo"ted-value']).encode())) == ["a withheld-A_TOKEN"]


@pytest.mark.parametrize(("allowed", "start"), [([], "withh"), (["SCORES_API_KEY"], KEY[:5])])
async def test_no_reply_holds_it_even_if_the_game_may(tmp_path, monkeypatch, allowed, start):
    monkeypatch.setenv("SCORES_API_KEY", KEY)
    write_config(tmp_path, game={"engine": "tcp", "run": [sys.executable, "-c", GAME], "allow_secrets": allowed})
    async with connect(tmp_path) as agent:
        launched = await agent.json("game_launch")
        assert launched["outline"] == {"header": "Bearer withheld-SCORES_API_KEY", "start": start}
        assert launched["logs"] == ["using withheld-SCORES_API_KEY"]
        await agent.json("game_stop")
        assert (await agent.json("game_look", logs=True))["logs"] == ["using withheld-SCORES_API_KEY"]
