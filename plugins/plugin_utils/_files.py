"""Files that a run writes on the controller. Those that hold keys are private."""

from __future__ import annotations

import os
from pathlib import Path

from ..module_utils._shared.errors import SparkedgeError
from ..module_utils._shared.files import write_atomic

FOLDER = "sparkedge-private"


def place(name: str) -> Path:
    """A name with no folder lies in ours."""
    return from_here(name if "/" in name else f"{FOLDER}/{name}")


def from_here(name: str) -> Path:
    """From where the user has started the run."""
    return Path(os.environ.get("PWD") or Path.cwd(), Path(name).expanduser())


def publish(path: Path, text: str, variable: str) -> None:
    try:
        write_atomic(path, text)
    except OSError as error:
        raise SparkedgeError(f"Cannot write {path}: {error.strerror or error}. Name another in {variable}.") from error


def save(path: Path, text: str) -> None:
    """A folder that is ours tells git to ignore it, whichever project it lies in."""
    try:
        if path.parent.name == FOLDER or not path.parent.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomic(path.parent / ".gitignore", "*\n")
        write_atomic(path, text, 0o600)
    except OSError as error:
        raise SparkedgeError(f"Cannot write {path}: {error.strerror or error}.") from error
