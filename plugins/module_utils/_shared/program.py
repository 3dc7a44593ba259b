"""Pack part of module_utils as one executable file, for work that outlives an Ansible task."""

from __future__ import annotations

import ast
import inspect
import io
import sys
import zipfile
from collections.abc import Iterator
from importlib.util import resolve_name
from types import ModuleType

ROOT = __name__.rsplit(".", 2)[0]
PACKAGE = "sparkedge"


def build_program(entry: ModuleType) -> bytes:
    """A zip application that calls `entry.main()`. The same sources give the same bytes.

    It holds `entry` and whatever that reaches through relative imports at the top of a file.
    """
    sources = {"__main__.py": f"from {_packed_name(entry)} import main\n\nraise SystemExit(main())\n"}
    pending = [entry]
    while pending:
        module = pending.pop()
        *folders, stem = _packed_name(module).split(".")
        name = "/".join([*folders, f"{stem}.py"])
        if name not in sources:
            sources[name] = inspect.getsource(module)
            sources.update({"/".join([*folders[: depth + 1], "__init__.py"]): "" for depth in range(len(folders))})
            pending.extend(_imports(module, sources[name]))
    program = io.BytesIO()
    program.write(b"#!/usr/bin/python3 -I\n")
    with zipfile.ZipFile(program, "a") as archive:
        for name, source in sorted(sources.items()):
            archive.writestr(zipfile.ZipInfo(name), source)
    return program.getvalue()


def _packed_name(module: ModuleType) -> str:
    return PACKAGE + module.__name__.removeprefix(ROOT)


def _imports(module: ModuleType, source: str) -> Iterator[ModuleType]:
    for node in ast.parse(source).body:
        if isinstance(node, ast.ImportFrom) and node.level:
            base = resolve_name("." * node.level + (node.module or ""), module.__name__.rpartition(".")[0])
            for name in (base, *(f"{base}.{alias.name}" for alias in node.names)):
                if name in sys.modules and not hasattr(sys.modules[name], "__path__"):
                    yield sys.modules[name]
