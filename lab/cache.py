"""Builds that are made once for each recipe."""

from __future__ import annotations

import hashlib
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from lab.system import CACHE, locked, say


def fingerprint(*recipe: object) -> str:
    return hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]


def contents(folder: Path) -> list[tuple[str, bytes]]:
    """A folder of the checkout as part of a recipe, the same in every clone."""
    files = (path for path in sorted(folder.rglob("*")) if path.is_file() and "__pycache__" not in path.parts)
    return [(str(path.relative_to(folder)), path.read_bytes()) for path in files]


def cached(name: str, recipe: object, build: Callable[[Path], None]) -> Path:
    """The folder that `build` filled for this recipe. It gets its name only when it is whole."""
    folder = CACHE / "builds" / f"{name}-{fingerprint(recipe)}"
    with locked(folder.name):
        if not folder.exists():
            say(f"building {name}")
            started = time.monotonic()
            partial = folder.with_name(f"{folder.name}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            build(partial)
            partial.rename(folder)
            say(f"built {name} in {time.monotonic() - started:.0f} s")
    return folder
