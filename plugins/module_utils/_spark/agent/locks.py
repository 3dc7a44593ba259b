"""Locks between the host's programs, and between their threads. The kernel frees one whose holder has died."""

from __future__ import annotations

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from ..._shared.paths import RUNTIME


@contextmanager
def locked(name: str = "engines") -> Iterator[None]:
    """Starting an engine, stopping one and writing the state all take the default lock."""
    RUNTIME.mkdir(exist_ok=True)
    with (RUNTIME / f"{name}.lock").open("w") as handle:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield
