"""The folders say where their code runs, and imports go one way."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name

from lab.system import CHECKOUT

PLUGINS = CHECKOUT / "plugins"
MAY_IMPORT = {"_shared": [], "_usage": ["_shared"], "_spark": ["_shared", "_usage"], "_edge": ["_shared", "_usage"]}


def imports():
    """Each importing folder with an imported one, as tuples of names."""
    for file in PLUGINS.glob("*_utils/**/*.py"):
        own = file.parent.relative_to(PLUGINS).parts
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level:
                name = resolve_name("." * node.level + (node.module or ""), ".".join(("plugins", *own)))
                parts = tuple(name.split(".")[1:])
                yield own, parts if PLUGINS.joinpath(*parts).is_dir() else parts[:-1]


def test_a_host_gets_no_code_of_another_kind_of_host():
    crossing = {(own[1], other[1]) for own, other in imports() if own[0] == "module_utils" and own[1] != other[1]}
    assert {pair for pair in crossing if pair[0] in MAY_IMPORT and pair[1] not in MAY_IMPORT[pair[0]]} == set()


def test_no_folders_import_each_other():
    graph = {}
    for own, other in imports():
        # The loose files of a folder's parent are not one layer.
        if own != other[: len(own)] and other != own[: len(other)]:
            graph.setdefault(own, set()).add(other)
    assert len(list(TopologicalSorter(graph).static_order())) > 20
