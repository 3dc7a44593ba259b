"""Work that outlives the Ansible task that started it, and that a later task can find again.

A job is a private folder and a process that holds the folder's lock. The lock, not a process id, says that it lives.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from .._shared.errors import SparkedgeError
from .._shared.files import read_document, write_atomic, write_document
from .._shared.paths import RUNTIME
from .._shared.process import run
from .._shared.program import build_program
from .guard.incidents import ended_by_guard

# The page cache counts, so a download also cannot fill the unified memory with it.
MEMORY_LIMIT = "3G"
_START_SECONDS = 60
_TICK = 0.05


@dataclass(frozen=True)
class Job:
    folder: Path

    @classmethod
    def find(cls, kind: str, *identity: object) -> Job:
        """The job's place is outside the cache, which engines can read."""
        home = RUNTIME / "jobs" if _has_systemd() else Path(tempfile.gettempdir()) / f"sparkedge-{os.geteuid()}"
        return cls(home / f"{kind}-{hashlib.sha256(repr(list(map(str, identity))).encode()).hexdigest()[:12]}")

    @property
    def unit_prefix(self) -> str:
        return f"sparkedge-job-{self.folder.name}"

    @contextlib.contextmanager
    def control(self) -> Iterator[None]:
        """Held while a job is started or removed, so that two runs at once end up with one job."""
        home = self.folder.parent
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        found = home.lstat()
        if found.st_uid != os.geteuid() or found.st_mode & 0o077:
            raise SparkedgeError(f"{home} is open to other users, so it cannot hold a token. Remove it.")
        with (home / "control.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def is_running(self) -> bool:
        return is_locked(self.folder / "lock")

    def wait(self, deadline: float) -> bool:
        """Whether the job has ended by then, on the monotonic clock."""
        while self.is_running():
            if time.monotonic() >= deadline:
                return False
            time.sleep(_TICK)
        return True

    def read(self, name: str) -> dict[str, Any]:
        return read_document(self.folder / f"{name}.json") or {}

    def write(self, name: str, document: Mapping[str, Any]) -> None:
        write_document(self.folder / f"{name}.json", document, mode=0o600)

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self, entry: ModuleType, request: Mapping[str, Any], description: str) -> None:
        """Run `entry.main()`, which calls `accept`. The request may hold secrets: it is on disk only until then."""
        program, log, handover = self.folder / "program.pyz", self.folder / "log", self.folder / "request.json"
        write_atomic(program, build_program(entry), 0o600)
        argv = [sys.executable, "-I", str(program), str(self.folder)]
        try:
            self.write("request", request)
            if _has_systemd():
                self._start_unit(argv, log, description)
            else:
                with log.open("wb") as output:
                    subprocess.Popen(
                        argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output, cwd="/", start_new_session=True
                    )
            deadline = time.monotonic() + _START_SECONDS
            while handover.exists():
                if time.monotonic() > deadline:
                    raise SparkedgeError(f"{description} did not start. {self.log()}")
                time.sleep(_TICK)
        finally:
            handover.unlink(missing_ok=True)

    def accept(self) -> dict[str, Any]:
        """In the job's own process: take the lock for life, and the request off the disk.

        A child that is started with `close_fds=False` holds the lock too, so that the job ends only when it has.
        """
        os.umask(0o022)
        lock = os.open(self.folder / "lock", os.O_CREAT | os.O_RDWR, 0o600)
        os.set_inheritable(lock, True)
        fcntl.flock(lock, fcntl.LOCK_EX)
        request = self.read("request")
        (self.folder / "request.json").unlink()
        return request

    def log(self) -> str:
        path = self.folder / "log"
        return path.read_text(errors="replace").strip()[-1500:] if path.exists() else ""

    def was_ended_by_guard(self) -> bool:
        unit = self.read("unit")
        return bool(unit and ended_by_guard(unit["name"], unit["since"]))

    def _start_unit(self, argv: list[str], log: Path, description: str) -> None:
        name = f"{self.unit_prefix}-{secrets.token_hex(2)}"  # its predecessor may still be stopping
        self.write("unit", {"name": name, "since": time.time()})
        run(
            "systemd-run",
            f"--unit={name}",
            f"--description={description}",
            f"--property=MemoryMax={MEMORY_LIMIT}",
            "--property=MemorySwapMax=0",
            "--property=OOMScoreAdjust=1000",
            f"--property=StandardError=append:{log}",
            "--collect",
            "--quiet",
            *argv,
        )


def is_locked(path: Path) -> bool:
    try:
        with path.open("rb") as stream:
            fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except (BlockingIOError, PermissionError):
        return True
    return False


def _has_systemd() -> bool:
    return os.geteuid() == 0 and Path("/run/systemd/system").is_dir()
