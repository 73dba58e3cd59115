"""Stands in for `java -jar bob.jar`. The jar holds its sha1. Resources stay text, except the input binding.

Each rule names the file of defold/defold that it follows.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

TRIGGERS = {"key": 1, "mouse": 2, "gamepad": 3, "touch": 4, "text": 5}
# From the engine's input_ddf.proto.
INPUTS = {"KEY_SPACE": 0, "KEY_A": 32, "KEY_D": 35, "KEY_S": 50, "KEY_W": 54, "KEY_ESC": 68, "KEY_UP": 81}
INPUTS |= {"KEY_DOWN": 82, "KEY_LEFT": 83, "KEY_RIGHT": 84, "KEY_ENTER": 92, "MOUSE_BUTTON_LEFT": 2}
INPUTS |= {"MOUSE_BUTTON_1": 5, "TEXT": 0}


def compile_binding(text):
    compiled = b""
    for kind, name, action in re.findall(r'(\w+)_trigger \{\s*input: (\w+)\s*action: "(.*?)"', text):
        trigger = bytes([8, INPUTS[name], 18, len(action)]) + action.encode()
        compiled += bytes([TRIGGERS[kind] << 3 | 2, len(trigger)]) + trigger
    return compiled


def syntax_errors(root, sources):
    check = "for path in io.lines() do local _, problem = loadfile(path) if problem then print(problem) end end"
    names = "\n".join(path.as_posix() for path in sources if path.suffix in (".lua", ".script", ".gui_script"))
    lua = shutil.which("luajit") or "lua5.1"
    return subprocess.run([lua, "-e", check], cwd=root, input=names, capture_output=True, text=True).stdout.splitlines()


def build(options):
    root, output = options.root, options.root / options.output
    with (root / "build/calls").open("a") as calls:
        print(options.jar.read_text()[:4], options.variant, *options.commands, file=calls)
    sources = [path.relative_to(root) for path in root.rglob("*") if path.is_file()]
    sources = [path for path in sources if path.parts[0] not in ("build", ".internal")]
    (root / "build/busy").touch(exist_ok=False)  # fails if two builds overlap
    try:
        shutil.rmtree(output, ignore_errors=True)
        if errors := syntax_errors(root, sources):
            # ConsoleProgress.java ends no line, and Bob.java's logExceptionToString starts none.
            print("Building... 0% 12%", re.sub(r"^(.*?:\d+): (.*)", r"ERROR: \1: '\2'", errors[0]), sep="")
            return 1
        for source in sources:
            data, target = (root / source).read_bytes(), output / f"{source}c"
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(compile_binding(data.decode()) if source.suffix == ".input_binding" else data)
    finally:
        (root / "build/busy").unlink()
    if "resolve" in options.commands:
        (root / ".internal/lib").mkdir(parents=True, exist_ok=True)
    # Bob.java builds all of a platform's architectures unless it is told which. Platform.java names their folders.
    platforms = ["x86_64-macos", "arm64-macos"] if "macos" in options.platform else [options.platform]
    for platform in [options.architectures] if options.architectures else platforms:
        folder = options.binary_output and options.binary_output / platform.replace("macos", "osx")
        # A test's native extension brings the engine that the server would build.
        for engine in root.glob(f"*/dmengine-{platform}"):
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(engine, folder / "dmengine")
    return 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    for name in ("-jar", "--root", "--output", "--binary-output"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--platform", default="")
    parser.add_argument("--architectures")
    parser.add_argument("--variant", default="release")
    parser.add_argument("--version", action="store_true")
    parser.add_argument("commands", nargs="*")
    given = parser.parse_args()
    if given.version:
        version = os.environ.get("STAND_IN_VERSION", "1.12.0")
        print(f"bob.jar version: {version}  sha1: {given.jar.read_text()}  built: 2026-01-01")
    sys.exit(0 if given.version else build(given))
