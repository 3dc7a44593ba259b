"""One change to nginx: write, test, reload, prove, and otherwise put back what was there."""

from __future__ import annotations

import fcntl
import os
import shutil
import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ..._shared.errors import SparkedgeError
from ..._shared.files import write_atomic
from .layout import Layout, Record
from .nginx import Nginx


@dataclass(frozen=True)
class File:
    text: str = field(repr=False)
    mode: int = 0o644


@dataclass(frozen=True)
class Change:
    """Each step leaves a configuration that nginx can start with, so a run may die anywhere."""

    entry: Path
    entry_text: str | None
    # Files that are sound with the old entry and with the new one.
    writes: Mapping[Path, File] = field(default_factory=dict)
    removals: tuple[Path, ...] = ()
    # nginx cannot move between one address and all addresses of a port in a single reload.
    rebinds: bool = False

    def overlay(self) -> dict[str, str | None]:
        written = {str(path): file.text for path, file in self.writes.items()}
        return {**written, **dict.fromkeys(map(str, self.removals)), str(self.entry): self.entry_text}


def read(path: Path) -> File | Path | None:
    """What stands at a path: a file, a link's target, or nothing."""
    if path.is_symlink():
        return path.readlink()
    if not path.is_file():
        return None
    return File(path.read_bytes().decode(errors="surrogateescape"), stat.S_IMODE(path.stat().st_mode))


def put(path: Path, content: File | Path | None) -> bool:
    """Make a path hold `content` in one step. True if it did not already."""
    if read(path) == content:
        return False
    if isinstance(content, File):
        write_atomic(path, content.text.encode(errors="surrogateescape"), content.mode)
    elif content is None:
        path.unlink()
    else:
        draft = path.with_name(f".{path.name}.tmp")
        draft.unlink(missing_ok=True)
        draft.symlink_to(content)
        draft.replace(path)
    return True


def commit(nginx: Nginx, change: Change, prove: Callable[[], object]) -> None:
    """Apply a change that has passed its rehearsal."""
    before = {path: read(path) for path in (change.entry, *change.removals, *change.writes)}
    reloaded = False
    try:
        for path, file in change.writes.items():
            put(path, file)
        for path in change.removals:
            if path.parent == change.entry.parent and path.is_symlink():
                # Another site may use this file's upstream, which then must not be missing for a moment.
                path.replace(change.entry)
            else:
                path.unlink()
        if change.rebinds:
            _release(nginx, change)
        put(change.entry, None if change.entry_text is None else File(change.entry_text))
        nginx.test()
        reloaded = True
        nginx.reload()
        prove()
    except (SparkedgeError, OSError) as error:
        outcome = _put_back(nginx, change, before, reload=reloaded or change.rebinds)
        raise SparkedgeError(f"{error}\n{outcome}") from error
    finally:
        sweep(nginx.layout)


def _release(nginx: Nginx, change: Change) -> None:
    put(change.entry, None)
    nginx.reload()


def _put_back(nginx: Nginx, change: Change, before: Mapping[Path, File | Path | None], reload: bool) -> str:
    try:
        try:
            if change.rebinds:
                _release(nginx, change)
        finally:
            for path, content in before.items():
                put(path, content)
        if reload and nginx.master():
            nginx.reload()
    except SparkedgeError as error:
        return f"The earlier files are back, but nginx does not take them either. {error}"
    return "The earlier configuration is back."


def sweep(layout: Layout) -> None:
    """Delete the generations and certificates that the entry file no longer leads to."""
    record = Record.live(layout)
    if record is None and (layout.live_folder() or not layout.keyring.exists()):
        return  # What is in use cannot be told, or an earlier release's keys are nowhere else yet.
    kept = {layout.live_folder(), *map(Path, record.certificate if record else ())}
    for path in set(layout.generations.glob("*")) - kept:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


@contextmanager
def locked(layout: Layout) -> Iterator[None]:
    """Runs take turns. The lock is on nginx's folder, so it needs no file."""
    descriptor = os.open(next(folder for folder in layout.config.parents if folder.is_dir()), os.O_RDONLY)
    # nginx's workers must be able to enter the folders made here, whatever the caller's umask.
    umask = os.umask(0o022)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.umask(umask)
        os.close(descriptor)
