"""How `advise` grows with the notes, and what a command's output costs in memory and on disk."""

import json
import random
import sys
import tempfile
from pathlib import Path

from harness import median_ms, ours, row, table, time_ms

PRINTER = "import sys\nfor _ in range(int(sys.argv[1])): sys.stdout.buffer.write((b'x' * 99 + b'\\n') * 10_000)"


def write_notes(folder, count):
    rng = random.Random(count)
    (folder / "docs/knowhow").mkdir(parents=True)

    def words(number):
        return " ".join(f"word{rng.randrange(3000)}" for _ in range(number))

    for number in range(count):
        head = f"title: {words(6)}\nstatus: solved\ntags: [{words(1)}, {words(2)}]\n"
        head += f"signatures: ['error E{number}: .* failed']"
        body = "".join(f"## {title}\n\n{words(60)}\n\n" for title in ("Symptoms", "Cause", "What to do"))
        (folder / f"docs/knowhow/n{number}.md").write_text(f"---\n{head}\n---\n{body}")
    return f"error E7: link failed\n{words(100)}"


def advising(root):
    table("advise", "Notes", "First call, ms", "Later calls, ms", "Later, ms per 1,000 notes")
    for count in (100, 1000, 4000):
        text = write_notes(folder := root / str(count), count)
        with ours("--toolsets", "toolkit", cwd=folder) as server:

            def advise(server=server, text=text):
                assert server.json("advise", text=text)["notes"][0]["id"] == "n7"

            first, later = time_ms(advise), median_ms(advise, runs=10)
        row(f"{count:,}", first, later, later * 1000 / count)


def written(server):
    """To files and pipes alike, on Linux. Summed by thread, since a process's total takes in its dead children's."""
    counters = Path(f"/proc/{server.process.pid}/task").glob("*/io")
    return sum(int(file.read_text().split("wchar:")[1].split()[0]) for file in counters)


def printing(folder):
    argv = json.dumps([sys.executable, "-c", PRINTER])
    (folder / "playbridge.toml").write_text(f"[commands.print]\nargv = {argv}\nextra_args = true\n")
    table("A command that prints", "Output, MB", "Seconds", "Server's peak, MB", "Server wrote, bytes", "Reply, bytes")
    for megabytes in (10, 100, 1000):
        with ours("--toolsets", "toolkit", cwd=folder) as server:
            before = written(server)
            reply = server.json("gameframe_run_tool", name="print", args=[str(megabytes)])
            wrote = f"{written(server) - before:,}" if sys.platform == "linux" else "not measured"
            row(f"{megabytes:,}", reply["duration_seconds"], server.peak_mb(), wrote, f"{server.reply_bytes:,}")


def main():
    with tempfile.TemporaryDirectory() as folder:
        advising(Path(folder))
        printing(Path(folder))


if __name__ == "__main__":
    main()
