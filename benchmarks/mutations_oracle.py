"""Tells what an edit does to a run, with no use of the recorder or of the state that playbridge finds by itself.

A probe, added to the copy that the oracle runs, evaluates the game's `gameplay` expressions after each step. Against
the original, a mutant is:

    crash       if it throws, hangs, quits or fails to start
    gameplay    if it runs to the end, and an expression differs after some step (numbers to six decimals)
    cosmetic    if only the screen text after some step differs, or the picture after every third step or the last
    equivalent  otherwise

An edit that is meant to change nothing is `neutral` if it is equivalent, and is otherwise `discarded`.
"""

import hashlib
import json
import re
import subprocess
from contextlib import suppress

import msgspec
from harness import Server, eventually
from mutations_game import BYTES, Copy, Edit, Mutant, Sources, Unusable, edited

# Each value becomes text, so that no limit of a reply can hide a difference. A long one ends in its hash.
LUA_PROBE = """
do
  local function each(list, ...)
    local rows = {}
    for _, item in pairs(list) do
      local row = {}
      for index, key in ipairs({...}) do row[index] = item[key] == nil and "nil" or item[key] end
      rows[#rows + 1] = row
    end
    return rows
  end
  local function show(value)
    if type(value) == "number" then return (string.format("%.6f", value + 0):gsub("%.?0+$", ""):gsub("^%-0$", "0")) end
    if type(value) ~= "table" then return tostring(value) end
    local parts = {}
    for _, item in pairs(value) do parts[#parts + 1] = show(item) end
    return "[" .. table.concat(parts, ",") .. "]"
  end
  playbridge.expose("mutationProbe", function()
    local texts = {}
    for index, read in ipairs({READERS}) do
      local ok, value = pcall(read)
      local text = ok and show(value) or "absent"
      local hash = 0
      for at = 1, #text do hash = (hash * 65599 + text:byte(at)) % 4294967291 end
      texts[index] = #text > 100 and text:sub(1, 88) .. "#" .. hash or text
    end
    return texts
  end)
end
"""
JS_PROBE = """
;playbridge.command("reload", () => location.reload());
playbridge.expose("mutationProbe", () => {
  const show = (value) =>
    Array.isArray(value) ? `[${value.map(show)}]` : String(typeof value === "number" ? +value.toFixed(6) : value);
  return [READERS].map((read) => {
    let text;
    try { text = show(read()); } catch { return "absent"; }
    const hash = [...text].reduce((sum, letter) => Math.imul(sum ^ letter.charCodeAt(0), 16777619), 0);
    return text.length > 100 ? `${text.slice(0, 88)}#${hash}` : text;
  });
});
"""
# The coverage marks of 100 blocks, as digits.
LUA_HITS = "(function() local s = '' for n = FIRST, FIRST + 99 do s = s .. (mutationHits[n] or 0) end return s end)()"
JS_HITS = "Array.from({length: 100}, (_, n) => mutationHits[FIRST + n] ?? 0).join('')"


class Run(msgspec.Struct):
    """What was seen after each step."""

    values: list[list[str]] = []
    screens: list[str] = []
    error: str = ""


class Crash(RuntimeError):
    pass


class Oracle:
    def __init__(self, copy: Copy, server: Server, terser: str):
        self.copy, self.game, self.server, self.terser = copy, copy.game, server, terser
        self.can_reload = False

    def call(self, tool: str, **arguments: object) -> tuple[dict, str]:
        """The reply, and its picture."""
        result = self.server.request("tools/call", {"name": tool, "arguments": arguments})
        text = "".join(block.get("text", "") for block in result["content"])
        reply = json.loads(text)
        if result.get("isError") or reply.get("errors"):
            raise Crash(json.dumps(reply.get("error") or reply["errors"])[:300])
        if "$cut" in reply and tool == "game_play":
            raise RuntimeError(f"A reply was cut, so the oracle cannot see all of it: {reply['$cut']}")
        return reply, "".join(block.get("data", "") for block in result["content"])

    def probed(self, sources: Sources, expressions: list[str]) -> Sources:
        game = self.game
        template, reader = (LUA_PROBE, "function() return {} end") if game.is_lua else (JS_PROBE, "() => ({})")
        probe = template.replace("READERS", ", ".join(map(reader.format, expressions)))
        source = sources[game.probe_file]
        at = source.rindex(game.probe_before)
        return sources | {game.probe_file: source[:at] + probe + source[at:]}

    def stop(self) -> None:
        self.can_reload = False
        self.server.request("tools/call", {"name": "game_stop", "arguments": {}})

    def start(self) -> None:
        """Launching a browser costs more than a whole run, so a page that ended well is loaded again."""

        def at_start() -> None:
            if self.call("game_look", select=["mutationProbe"])[0]["frame"] != 0:
                raise Crash("The page has not loaded again.")

        if self.can_reload:
            with suppress(Crash):
                self.call("game_play", steps=[{"call": "reload"}])
            with suppress(Crash):
                return eventually(at_start, seconds=8)
        self.stop()
        self.call("game_launch", seed=self.game.seed, headless=True)
        return None

    def run(self, probed: Sources, original: Run | None = None) -> Run:
        self.copy.write(probed)
        run, steps, differs = Run(), self.game.steps, False
        try:
            self.start()
            for index, step in enumerate(steps):
                if differs:
                    # The label now depends only on whether the rest runs.
                    self.call("game_play", steps=steps[index:])
                    break
                shot = index % 3 == 2 or index == len(steps) - 1
                reply, picture = self.call(
                    "game_play", steps=[step], select=["mutationProbe"], screen=True, screenshot=shot
                )
                run.values.append(reply["state"]["mutationProbe"])
                run.screens.append(hashlib.sha256(json.dumps([reply.get("screen"), picture]).encode()).hexdigest())
                differs = original is not None and run.values[index] != original.values[index]
        except Crash as crash:
            run.error = str(crash)
        self.can_reload = not self.game.is_lua and not run.error
        return run

    def original(self) -> Run:
        run = self.run(self.probed(self.copy.sources, self.game.gameplay))
        if run.error:
            raise Unusable(f"{self.game.repo} fails with no edit: {run.error}")
        return run

    def reached_blocks(self, marks: list[Edit]) -> set[int]:
        template = LUA_HITS if self.game.is_lua else JS_HITS
        expressions = [template.replace("FIRST", str(first)) for first in range(0, len(marks), 100)]
        run = self.run(self.probed(edited(self.copy.sources, marks), expressions))
        if run.error:
            raise Unusable(f"{self.game.repo} fails with its coverage marks: {run.error}")
        return {number for number, digit in enumerate("".join(run.values[-1])) if digit == "1"}

    def minified(self, sources: Sources) -> Sources:
        """One bundle, in place of the last script. It keeps the names that the page's own scripts use."""
        inline = "".join(re.findall(r"<script>(.*?)</script>", self.copy.read("index.html"), re.DOTALL))
        kept = json.dumps(sorted(set(re.findall(r"\w+", inline))))
        bundle = "\n;".join(sources.values()).encode(BYTES)
        argv = [self.terser, "--compress", f"top_retain={kept}", "--mangle", f"reserved={kept}", "--toplevel"]
        output = subprocess.run(argv, input=bundle, capture_output=True, check=True).stdout
        return dict.fromkeys(sources, "") | {list(sources)[-1]: output.decode(BYTES)}

    def minify(self) -> Mutant:
        sources = self.copy.sources
        edits = [Edit(file, 0, len(sources[file]), text) for file, text in self.minified(sources).items()]
        return Mutant("minify", "terser --compress --mangle --toplevel", edits)

    def compare(self, mutant: Mutant, original: Run) -> tuple[str, str]:
        """The mutant's label, and the evidence for it."""
        expressions = [re.sub(*mutant.renamed, text) if mutant.renamed else text for text in self.game.gameplay]
        if mutant.operator == "minify":
            probed = self.minified(self.probed(self.copy.sources, expressions))
        else:
            probed = self.probed(edited(self.copy.sources, mutant.edits), expressions)
        run = self.run(probed, original)
        if run.error:
            return "crash", run.error
        for step, (before, after) in enumerate(zip(original.values, run.values, strict=False)):
            for expression, old, new in zip(self.game.gameplay, before, after, strict=True):
                if old != new:
                    return "gameplay", f"after steps[{step}], {expression} is {new}, not {old}"
        return ("equivalent" if run.screens == original.screens else "cosmetic"), ""
