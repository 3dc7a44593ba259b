"""Where the lab keeps things on this machine, and how it runs programs there."""

from __future__ import annotations

import fcntl
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

SOURCE = Path(__file__).resolve().parent
CHECKOUT = SOURCE.parent
# Outside the checkout, so that every clone on a machine shares the builds.
CACHE = Path(os.environ.get("LAB_CACHE") or Path.home() / ".cache" / "sparkedge-lab")
# What belongs to the running lab, and goes with it.
STATE = CACHE / "state"

T = TypeVar("T")
_ports_given_out: set[int] = set()


class LabError(Exception):
    """A failure whose message is all that the user needs."""


def say(message: str) -> None:
    print(f"lab: {message}", file=sys.stderr, flush=True)


def run(*command: str | Path) -> str:
    """Run a program of this machine and return its output."""
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    except FileNotFoundError:
        raise LabError(f"{command[0]} is not installed: run `make setup`") from None
    if done.returncode:
        raise LabError(f"{' '.join(map(str, command))} failed:\n{(done.stdout + done.stderr)[-3000:]}")
    return done.stdout


def wait_for(condition: Callable[[], T | None], what: str = "a condition", seconds: float = 180) -> T:
    """The first true result. It asks often at first, and then once a second."""
    deadline, pause = time.monotonic() + seconds, 0.02
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise LabError(f"waited {seconds:.0f} s in vain for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 1)
    return result


def free_port() -> int:
    """A loopback port that nothing holds, and that this process has not given out before."""
    while True:
        with socket.create_server(("127.0.0.1", 0)) as trial:
            port: int = trial.getsockname()[1]
        if port not in _ports_given_out:
            _ports_given_out.add(port)
            return port


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Keep other threads and processes out of the work called `name`."""
    path = CACHE / "locks" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
