"""A second copy of each record that cannot be made again, so that one damaged file costs nothing."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from .errors import DamagedFile
from .files import write_atomic

COPIES = ".copies"
Content = TypeVar("Content")


def copy_of(path: Path) -> Path:
    return path.parent / COPIES / path.name


def read_sound(path: Path, read: Callable[[Path], Content | None]) -> Content | None:
    """None where the file is missing, or is not what `read` expects."""
    with suppress(DamagedFile, FileNotFoundError, AttributeError, LookupError, TypeError, ValueError):
        return read(path)
    return None


def read_kept(path: Path, read: Callable[[Path], Content | None]) -> Content | None:
    found = read_sound(path, read)
    return read_sound(copy_of(path), read) if found is None else found


def write_kept(path: Path, content: str | bytes, mode: int = 0o644) -> None:
    with _turn(copy_of(path)):
        write_atomic(path, content, mode)
        _keep(path, copy_of(path))


def remove_kept(path: Path) -> None:
    if copy_of(path).parent.exists():
        with _turn(copy_of(path)):
            copy_of(path).unlink(missing_ok=True)
            path.unlink(missing_ok=True)
    path.unlink(missing_ok=True)


def mend(path: Path, read: Callable[[Path], object], copy: Path | None) -> str:
    """Copy a sound file. Set a damaged one aside, and bring its copy back. Returns a sentence if it was not sound."""
    if not (path.exists() or (copy and copy.exists())):
        return ""
    with _turn(copy):
        if read_sound(path, read) is not None:
            if copy:
                _keep(path, copy)
            return ""
        state = "damaged" if path.exists() else "missing"
        if path.exists():
            path.replace(path.with_suffix(".damaged"))
        if copy and read_sound(copy, read) is not None:
            write_atomic(path, *_whole(copy))
            return f"{path} was {state}, and is back from its copy."
        if copy:
            copy.unlink(missing_ok=True)
        return f"{path} was damaged, and is set aside." if state == "damaged" else ""


def _keep(path: Path, copy: Path) -> None:
    if not (copy.exists() and _whole(copy) == _whole(path)):
        try:
            write_atomic(copy, *_whole(path))
        except OSError:  # On a full disk, no copy is better than an old one.
            copy.unlink(missing_ok=True)


def _whole(path: Path) -> tuple[bytes, int]:
    return path.read_bytes(), path.stat().st_mode & 0o777


@contextmanager
def _turn(copy: Path | None) -> Iterator[None]:
    """So that no mending undoes a write."""
    if copy is None:
        yield
        return
    copy.parent.mkdir(parents=True, exist_ok=True)
    folder = os.open(copy.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)
