"""The client as one script. Its sources are ES modules, joined here so that no build tool is needed."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from ...clients import JS
from ...protocol.codec import dumps

_IMPORT = re.compile(r'^import \{[^}]*\} from "([^"]+)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)


@cache
def joined(*entries: Path) -> str:
    """These modules and all that they import, each after its imports, as code for one scope."""
    sources: dict[Path, str] = {}

    def add(path: Path) -> None:
        if path not in sources:
            source = path.read_text(encoding="utf-8")
            for target in _IMPORT.findall(source):
                add((path.parent / target).resolve())
            sources[path] = _EXPORT.sub("", _IMPORT.sub("", source))

    for entry in entries:
        add(entry.resolve())
    return "\n".join(sources.values())


def client_script(settings: dict[str, Any], adapter: Path | None = None, *, is_release: str = "false") -> str:
    """The whole client. Run again in the same window, as by a hot reload, it only dials if it has stopped.

    An `adapter` module exports `startAdapter`. `is_release` is a JavaScript expression.
    """
    modules = joined(JS / "client.js", *filter(None, [adapter]))
    start = f"start({{ ...{dumps(settings)}, isRelease: {is_release} }});{' startAdapter();' if adapter else ''}"
    # In a strict block, two modules that declare one name are a syntax error, not a silent override.
    return (
        '(() => { "use strict";\n'
        # An element with the id `playbridge` would be a global too, but not the window's own.
        f'if (globalThis.document && !Object.hasOwn(globalThis, "playbridge")) {{\n{modules}\n{start}\n}}\n'
        # Where there is no page, as in a game's unit tests, every call does nothing.
        "globalThis.playbridge ??= new Proxy({ active: false, seed: undefined }, "
        "{ get: (known, name) => (name in known ? known[name] : () => {}) });\n"
        "globalThis.playbridge.connect();\n})();\n"
    )
