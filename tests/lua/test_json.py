"""The Lua codec against Python's, under both interpreters."""

import json
import random
import subprocess
from typing import Any

ECHO = """
local json = require("playbridge.json")
for hex in io.lines() do
  local value = json.decode((hex:gsub("..", function(pair) return string.char(tonumber(pair, 16)) end)))
  print(value == nil and "refused" or json.encode(value))
end
"""
REFUSED = "refused"


def through_lua(lua: str, sources: list[bytes]) -> list[Any]:
    fed = "".join(source.hex() + "\n" for source in sources).encode()
    lines = subprocess.run([lua, "-e", ECHO], input=fed, capture_output=True, check=True).stdout.splitlines()
    return [REFUSED if line == b"refused" else [json.loads(line.decode(), parse_int=float)] for line in lines]


def through_python(source: bytes) -> Any:
    try:
        value = json.loads(source.decode(), parse_int=float)
        json.dumps(value, allow_nan=False)
    except ValueError:
        return REFUSED
    # A lone surrogate becomes U+FFFD.
    text = json.dumps(value, ensure_ascii=False).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return [json.loads(text)]


def random_value(rng: random.Random, depth: int = 0) -> Any:
    text = "".join(rng.choices('ab"\\/\n\0\x1f\x7fé\u07ff\u0800日\uffff🙂\U0010ffff', k=rng.randrange(5)))
    number = rng.choice([rng.randrange(-99, 99), 2**53 + 2, rng.random() * 10 ** rng.randrange(-300, 300)])
    if depth > 3 or rng.random() < 0.4:
        return rng.choice([None, True, False, text, text, number, number])
    items = [random_value(rng, depth + 1) for _ in range(rng.randrange(4))]
    return items if rng.random() < 0.5 else {f"{text}{index}": item for index, item in enumerate(items)}


def test_values_and_their_mutations_read_as_in_python(lua: str) -> None:
    rng = random.Random(4)
    sources: list[bytes] = []
    for _ in range(1500):
        text = json.dumps(random_value(rng), ensure_ascii=rng.random() < 0.5, indent=rng.choice([None, 1]))
        at = rng.randrange(len(text))
        junk = "".join(rng.choices('{}[],:"\\ue0d.-+Ex \t\0', k=rng.randrange(3)))
        sources += [text.encode(), (text[:at] + junk + text[at + rng.randrange(3) :]).encode(), text[:at].encode()]
    expected = [through_python(source) for source in sources]
    assert 1000 < expected.count(REFUSED) < 3000
    for source, found, wanted in zip(sources, through_lua(lua, sources), expected, strict=True):
        assert found == wanted, source


def test_any_bytes_in_a_string_come_out_as_utf8(lua: str) -> None:
    rng = random.Random(5)
    edges = b"a\x80\x8f\x90\x9f\xa0\xbf\xc0\xc2\xdf\xe0\xed\xef\xf0\xf4\xf5\xff"
    bodies = [bytes(rng.choices(edges, k=6)) for _ in range(3000)]
    for body, (text,) in zip(bodies, through_lua(lua, [b'"%s"' % body for body in bodies]), strict=True):
        assert text.replace("\ufffd", "") == body.decode(errors="ignore").replace("\ufffd", "")


def test_nesting_stops_at_200(lua: str) -> None:
    sources = [b"[" * 200 + b"]" * 200, b"[" * 201 + b"]" * 201, b'{"a":' * 100_000]
    assert [found == REFUSED for found in through_lua(lua, sources)] == [False, True, True]
