"""The client as one script. Its sources are ES modules, joined here so that no build tool is needed."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from ...clients import JS
from ...protocol.codec import dumps

_IMPORT = re.compile(r'^import \{[^}]*\} from "([^"]+)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)
_COMMENT = re.compile(r"^\s*(?://|/\*\*|\* ).*", re.MULTILINE)
_WORD = re.compile(r"(?<![\w$])(?<![^.]\.)[A-Za-z][\w$]*")
# The globals with no capital letter whose value never changes. One that does, such as `innerWidth`, or that can refuse
# to be read, such as `localStorage`, is written `window.innerWidth`.
_LOWER_CASE_GLOBAL = re.compile(
    r"window|document|location|top|parent|history|navigation|navigator|screen|console|crypto|performance|indexedDB"
    r"|customElements|visualViewport|(add|remove)EventListener|dispatchEvent|(set|clear)(Timeout|Interval)"
    r"|(request|cancel)(AnimationFrame|IdleCallback)|queueMicrotask|reportError|structuredClone|fetch|postMessage"
    r"|createImageBitmap|getComputedStyle|getSelection|matchMedia|scroll(To|By)|atob|btoa|parse(Int|Float)"
    r"|is(Finite|NaN)|(en|de)codeURI(Component)?"
)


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


@cache
def _with_original_methods(code: str) -> str:
    """Sends calls of the methods that a game may replace to the originals, which builtins.js keeps."""
    if not (names := re.search(r"REPLACEABLE = `([^`]*)`", code)):
        return code
    call = re.compile(rf"(?:(\?\.)|(?<!\.)\.)({'|'.join(names[1].split())})\(")
    return call.sub(r"\1[original$.\2](", code)


@cache
def _globals_of(code: str) -> str:
    """Binds the globals that some code may use, so that a game's own `class Map` or `let history` cannot replace them.

    Any capitalised word is taken for one. To bind a word that is not does no harm.
    """
    words = set(_WORD.findall(_COMMENT.sub("", code)))
    names = sorted(word for word in words if word[0].isupper() or _LOWER_CASE_GLOBAL.fullmatch(word))
    return f"const {{ {', '.join(names)} }} = globalThis;"


def guard_script(settings: dict[str, Any]) -> str:
    """guard.js, for any frame or worker."""
    code = joined(Path(__file__).with_name("guard.js"))
    body = f"{_globals_of(code)}\n{{\n{code}\nguard({dumps(settings)});\n}}"
    # The name keeps our code out of tracebacks.
    return f'(() => {{ "use strict";\n{body}\n}})();\n//# sourceURL=playbridge.js'


def client_script(settings: dict[str, Any], adapter: Path | None = None, *, is_release: str = "false") -> str:
    """The whole client. Run again in the same window, as by a hot reload, it only dials if it has stopped.

    An `adapter` module exports `startAdapter`. `is_release` is a JavaScript expression.
    """
    entries = [path for path in (JS / "builtins.js", JS / "client.js", adapter) if path and path.exists()]
    modules = _with_original_methods(joined(*entries))
    start = f"start({{ ...{dumps(settings)}, isRelease: {is_release} }});{' startAdapter();' if adapter else ''}"
    # In a strict block, two modules that declare one name are a syntax error, not a silent override.
    return (
        f'((globalThis) => {{ "use strict";\n{_globals_of(f"Object Proxy {modules}")}\n'
        # An element with the id `playbridge` would be a global too, but not the window's own.
        f'if (globalThis.document && !Object.hasOwn(globalThis, "playbridge")) {{\n{modules}\n{start}\n}}\n'
        # Where there is no page, as in a game's unit tests, every call does nothing.
        "globalThis.playbridge ??= new Proxy({ active: false, seed: undefined }, "
        "{ get: (known, name) => (name in known ? known[name] : () => {}) });\n"
        "globalThis.playbridge.connect();\n})(globalThis);\n"
    )
