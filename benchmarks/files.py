"""EmptySock's file tools: how they scale, what they cost a live game's calls, and what a kill leaves behind.

`python benchmarks/files.py [KILLS]`. Each kill needs a fresh server, so the default 200 take a few minutes.
"""

import gc
import json
import os
import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import msgspec
from harness import eventually, fake, median_ms, ours, row, table, time_ms
from playbridge.bridge.system.loopback import free_port
from playbridge.tools.emptysock import story, visualscript
from playbridge.tools.emptysock.documents import Document

SIZES = (10_000, 100_000)


def story_graph(size):
    """One chain through all the nodes, with a choice to go back at every tenth."""
    nodes = [{"id": f"n{n}", "type": "dialogue", "text": f"Line {n}", "x": n, "y": 0} for n in range(size)]
    edges = [{"id": f"e{n}", "from": f"n{n}", "to": f"n{(n + 1) % size}", "fromPort": 0} for n in range(size)]
    for n in range(0, size, 10):
        nodes[n] |= {"type": "choice", "options": ["On", "Back"]}
        edges.append({"id": f"b{n}", "from": f"n{n}", "to": f"n{n // 2}", "fromPort": 1})
    return {"nodes": nodes, "edges": edges, "startNodeId": "n0"}


def script_graph(size):
    nodes = [
        {"id": f"n{n}", "kind": "sequence" if n else "onUpdate", "next": [f"n{(n + 1) % size}"]} for n in range(size)
    ]
    return {"nodes": nodes, "connections": [{"id": f"c{n['id']}", "from": n["id"], "to": n["next"][0]} for n in nodes]}


def write_files(folder):
    (folder / "town").mkdir()
    for size in SIZES:
        (folder / f"town/g{size}.storyGraph.json").write_text(json.dumps(story_graph(size), indent=2))
    items = [{"id": n, "name": f"item {n}", "at": [n / 7, n / 3]} for n in range(300_000)]
    save = {"id": "big", "scene": "cave", "data": {"items": items}, "timestamp": 0, "playtime": 0}
    (folder / "big.json").write_text(json.dumps(save))
    entries = (f'{{"id":{{"name":"s{n}","path":"scripts/s{n}/s{n}.yy",}},}},\n' for n in range(20_000))
    (folder / "big.yyp").write_text(f'{{"name":"big","resources":[\n{"".join(entries)}],}}')
    (folder / "deep.json").write_text("[" * 10_000_000)
    with (folder / "huge.json").open("wb") as file:
        file.truncate(1 << 30)


def scaling(server, folder):
    table("Graphs", "Work", "10,000 nodes (ms)", "100,000 nodes (ms)", "Ratio")
    scripts = {size: script_graph(size) for size in SIZES}
    encoded = {size: msgspec.json.encode(graph) for size, graph in scripts.items()}
    files = {size: Document.within(folder, f"town/g{size}.storyGraph.json") for size in SIZES}
    works = {
        "story_graph_export": lambda size: server.call("story_graph_export", sceneId="town", graphId=f"g{size}"),
        "the same, without the server or a process": lambda size: story.export(files[size], story.ExportArguments("a")),
        "visualscript_validate": lambda size: server.call("visualscript_validate", graph=scripts[size]),
        "the same, without the server or a process ": lambda size: visualscript.validate(encoded[size]),
    }
    for name, work in works.items():
        small, large = median_ms(*(lambda size=size, work=work: work(size) for size in SIZES), runs=5, warm=0)
        row(name.strip(), small, large, large / small)


def send(server, tool, arguments):
    """Start a call without waiting for it."""
    server._send({"id": "slow", "method": "tools/call", "params": {"name": tool, "arguments": arguments}})


def live_calls_during(server, tool, arguments):
    """The times of a live game's calls, made back to back until this other call ends."""
    send(server, tool, arguments)
    times, done = [], False
    while not done:
        start = time.perf_counter()
        server._send({"id": "live", "method": "tools/call", "params": {"name": "actor_list"}})
        while True:
            reply = msgspec.json.decode(server.process.stdout.readline())
            assert not reply["result"].get("isError"), reply
            if reply["id"] == "live":
                break
            done = True
        times.append((time.perf_counter() - start) * 1000)
    return times


def stalls(server, folder):
    table("A live game's calls during file work", "Work", "Live calls", "Median (ms)", "Longest (ms)")

    def report(name, times):
        row(name, len(times), statistics.median(times), max(times))

    def megabytes(name):
        return f"{(folder / name).stat().st_size / 1e6:.0f} MB"

    report("none", [time_ms(lambda: server.call("actor_list")) for _ in range(1000)])
    for name, tool, arguments in [
        (megabytes("big.json"), "save_read", {"slot": "big", "path": "data.items[7]"}),
        ("the same file", "save_list", {}),
        (megabytes("town/g100000.storyGraph.json"), "story_graph_export", {"sceneId": "town", "graphId": "g100000"}),
        ("1 MB in the request", "save_write", {"slot": "new", "scene": "cave", "data": story_graph(7000)}),
        ("20,000 resources", "gms2_inspect_project", {"yypPath": "big.yyp"}),
        ("10,000 nodes in the request", "visualscript_validate", {"graph": script_graph(10_000)}),
        ("100,000 nodes in the request", "visualscript_validate", {"graph": script_graph(100_000)}),
    ]:
        report(f"{tool}, {name}", live_calls_during(server, tool, arguments))


def refusals(server):
    table("Refusals", "File", "Code", "Time (ms)")
    for name, slot in (("1 GB", "huge"), ("nested 10,000,000 deep", "deep")):
        start = time.perf_counter()
        result = server.request("tools/call", {"name": "save_read", "arguments": {"slot": slot}})
        row(name, json.loads(result["content"][0]["text"])["code"], (time.perf_counter() - start) * 1000)


def kill_while_writing(folder, kills):
    """Kill a server as soon as a write has touched the folder, or a little later. Counts what each kill left."""
    rng, outcomes, slot = random.Random(1), Counter(), folder / "quick.json"

    def contents(turn):
        return {"scene": "cave", "data": {"turn": turn, "map": f"{turn:04}" * 500_000}, "timestamp": 0, "playtime": 0}

    def state():
        return set(folder.iterdir()), slot.stat().st_mtime_ns

    for turn in range(0, 2 * kills, 2):
        with ours("--toolsets", "emptysock", cwd=folder) as server:
            if turn:
                assert server.json("save_list")["slots"] == ["quick"]
            server.call("save_write", slot="quick", **contents(turn))
            assert os.listdir(folder) == [slot.name]  # noqa: PTH208
            before, deadline = state(), time.monotonic() + 30
            send(server, "save_write", {"slot": "quick", **contents(turn + 1)})
            while state() == before:
                assert time.monotonic() < deadline
            time.sleep(rng.choice((0, rng.random() / 200)))
            server.process.kill()
        whole = {"old": contents(turn), "new": contents(turn + 1)}
        found = json.loads(slot.read_bytes())
        outcomes[next((age for age, save in whole.items() if found == {"id": "quick", **save}), "mixed")] += 1
        outcomes["leftover"] += len(state()[0]) - 1
    return outcomes


def main():
    gc.disable()  # as in the process that parses large files
    kills = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        write_files(folder)
        with (
            ours("--toolsets", "emptysock", cwd=folder, env={"EMPTYSOCK_BRIDGE_PORT": port}) as server,
            fake("world", "--fps", 0, port=port),
        ):
            eventually(lambda: server.call("actor_list"))
            stalls(server, folder)
            scaling(server, folder)
            refusals(server)
    with tempfile.TemporaryDirectory() as name:
        found = kill_while_writing(Path(name), kills)
    table("Kills during save_write", "Kills", "Wholly old", "Wholly new", "Mixed", "Left a temporary file")
    row(kills, found["old"], found["new"], found["mixed"], found["leftover"])


if __name__ == "__main__":
    main()
