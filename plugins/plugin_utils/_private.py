"""Files on the controller that hold keys."""

from __future__ import annotations

import os
from pathlib import Path

from ..module_utils._shared.errors import SparkedgeError
from ..module_utils._shared.files import write_atomic

FOLDER = "sparkedge-private"


def place(name: str) -> Path:
    """A name with no folder lies in ours."""
    here = Path(os.environ.get("PWD") or Path.cwd())
    return here / Path(name).expanduser() if "/" in name else here / FOLDER / name


def save(path: Path, text: str) -> None:
    """A folder that is ours tells git to ignore it, whichever project it lies in."""
    try:
        if path.parent.name == FOLDER or not path.parent.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomic(path.parent / ".gitignore", "*\n")
        write_atomic(path, text, 0o600)
    except OSError as error:
        raise SparkedgeError(f"Cannot write {path}: {error.strerror or error}.") from error
