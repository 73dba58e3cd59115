import ast
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions
from pathlib import Path
from typing import get_args

import pytest
from playbridge.protocol.codes import Code

ROOT = Path(__file__).parent.parent
LAYERS = ["clients", "protocol", "bridge", "fakes", "engines", "playtest", "tools", "cli"]
SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for layer in LAYERS
    for path in (ROOT / layer).rglob("*.py")
}


def tree_of(module):
    return ast.parse(SOURCES[module].read_text(encoding="utf-8"))


def imports_of(module):
    """Each module of ours that it imports, and each outside package."""
    package = SOURCES[module].relative_to(ROOT).parts[:-1]
    for node in ast.walk(tree_of(module)):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]
        elif isinstance(node, ast.ImportFrom):
            base = ".".join([*package[: len(package) + 1 - node.level], *filter(None, [node.module])])
            yield from (name if (name := f"{base}.{alias.name}") in SOURCES else base for alias in node.names)


def imported_by(prefix):
    return {name.partition(".")[0] for module in SOURCES if module.startswith(prefix) for name in imports_of(module)}


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_one_way(layer):
    banned = {*LAYERS[LAYERS.index(layer) + 1 :], "playbridge"}
    if layer not in ("tools", "cli"):
        banned |= {"mcp", "mcp_types"}
    if layer == "protocol":
        banned |= {"trio", "socket", "os", "pathlib"}
    assert imported_by(layer)
    assert imported_by(layer) & banned == set()


def test_no_modules_import_each_other_in_a_circle():
    graph = {module: set(imports_of(module)) & SOURCES.keys() for module in SOURCES}
    assert set(TopologicalSorter(graph).static_order()) == SOURCES.keys()


def test_what_runs_in_a_game_needs_only_the_standard_library():
    assert imported_by("clients") - sys.stdlib_module_names <= {"clients"}


@pytest.mark.skipif(sys.platform != "linux", reason="the dependencies differ by system")
def test_the_dependencies_are_what_is_imported():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    declared = {line.partition(">")[0].lower() for line in project["dependencies"] if "darwin" not in line}
    # pytest is imported only by its own plugin.
    outside = imported_by("") - sys.stdlib_module_names - {*LAYERS, "pytest"}
    providers = packages_distributions()
    assert {providers[name][0].lower().replace("_", "-") for name in outside} == declared


def test_every_error_code_is_in_use():
    nodes = (node for module in SOURCES.keys() - {"protocol.codes"} for node in ast.walk(tree_of(module)))
    assert set(get_args(Code.__value__)) - {node.value for node in nodes if isinstance(node, ast.Constant)} == set()
