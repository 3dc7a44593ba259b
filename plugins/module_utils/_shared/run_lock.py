"""Which run may change this Spark. Each of its steps renews the lock, so the lock of a run that has died lapses."""

from __future__ import annotations

import fcntl
import os
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .copies import read_sound
from .errors import SparkedgeError
from .files import read_document, write_document

# Outside /run/sparkedge, which a teardown removes while it holds the lock.
LOCK_FILE = Path("/run/sparkedge-lock.json")
VARIABLE = "SPARKEDGE_RUN"  # in which each step gets its run's name
LEASE_SECONDS = 90
OUSTED_KEPT = 10


@dataclass(frozen=True)
class Lock:
    holder: str = ""
    renewed: float = 0.0  # on a clock that nobody sets
    ousted: list[str] = field(default_factory=list)  # runs that were taken for dead, and must not go on

    @property
    def seconds_left(self) -> float:
        return self.renewed + LEASE_SECONDS - time.monotonic() if self.holder else 0.0

    def save(self) -> None:
        write_document(LOCK_FILE, asdict(self))


def take(dead: Collection[str]) -> str:
    """The other run that holds the lock, or nothing where this run has it now."""
    with _opened() as lock:
        if lock.holder not in ("", this_run(), *dead):
            return lock.holder
        ousted = [*lock.ousted, lock.holder][-OUSTED_KEPT:] if lock.holder in dead else lock.ousted
        Lock(this_run(), time.monotonic(), ousted).save()
        return ""


def watch() -> tuple[str, bool]:
    """Wait until the lock is freed, lapses or is renewed. Its holder, and whether that has shown life."""
    first = _read()
    while (lock := _read()) == first and lock.seconds_left > 0 and lock.holder != this_run():
        time.sleep(1)
    return lock.holder, lock != first and lock.holder not in ("", this_run())


def renew() -> None:
    if not (this_run() and LOCK_FILE.exists()):
        return
    with _opened() as lock:
        if this_run() in lock.ousted:
            raise SparkedgeError(
                f"This run did nothing on the Sparks for {LEASE_SECONDS} s, and another run took its place. "
                "Run it again when that one has ended."
            )
        if lock.holder == this_run():
            with suppress(PermissionError):  # A step that is not root's changes nothing.
                Lock(lock.holder, time.monotonic(), lock.ousted).save()


def release() -> None:
    with _opened() as lock:
        if lock.holder and lock.holder == this_run():
            Lock(ousted=lock.ousted).save()


def is_held_by(run: str) -> bool:
    lock = _read()
    return lock.holder == run and lock.seconds_left > 0


def this_run() -> str:
    return os.environ.get(VARIABLE, "")


def _read() -> Lock:
    return read_sound(LOCK_FILE, lambda path: Lock(**read_document(path) or {})) or Lock()


@contextmanager
def _opened() -> Iterator[Lock]:
    folder = os.open(LOCK_FILE.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield _read()
    finally:
        os.close(folder)
