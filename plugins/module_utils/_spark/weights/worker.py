"""The detached download: verify, fetch what is missing, and go round until the snapshot is whole."""

from __future__ import annotations

import errno
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..._shared.errors import SparkedgeError
from ..job import Job
from . import transfer
from .cache import DISK_FULL, RepoCache, explained_os_errors
from .files import File, size_of, some_names
from .hub import Hub, HubAway
from .manifest import Manifest
from .progress import Meter
from .source import Source

# Tries in a row that finish no file.
_TRIES = 3
_TICK = 0.5
_LOAD_SECONDS = 120
_HASH_THREADS = 4
_LARGEST_WITHOUT_XET = 50 * 1000**3  # huggingface_hub refuses more over plain HTTP


@dataclass(frozen=True)
class Request:
    source: Source
    cache_dir: str
    commit: str
    python: str
    verify: bool
    stall_timeout: int
    environment: dict[str, str] = field(repr=False)


class Download:
    def __init__(self, job: Job, request: Request) -> None:
        self.job, self.request, self.source = job, request, request.source
        self.hub = Hub(self.source, self._announce_wait)
        self.cache = RepoCache(Path(request.cache_dir), self.source.repo)
        manifest = Manifest.read(self.cache, request.commit)
        if manifest is None:
            raise SparkedgeError(f"{self.cache.folder} was removed as its download began. Run again.")
        self.manifest = manifest
        self.written: set[str] = set()
        self.warnings: list[str] = []
        self.seconds = {"transfer": 0.0, "verify": 0.0}

    def run(self) -> None:
        self._verify(self.request.verify)
        tries, trouble = 0, ""
        while missing := self.manifest.missing():
            if tries == _TRIES:
                raise SparkedgeError(
                    f"The download of {self.source.repo} from {self.source.endpoint} failed {tries} times: {trouble}. "
                    "Finished files are kept. Run again, or set `endpoint` to another mirror."
                )
            if trouble:
                self.warnings.append(f"The download of {self.source.repo} was tried again: {trouble}.")
                time.sleep(tries)
            xet = not trouble or max(file.size for file in missing) > _LARGEST_WITHOUT_XET
            trouble = self._fetch(missing, xet)
            damaged = self._verify()
            if damaged:
                trouble = f"{some_names(damaged)} arrived with the wrong checksum"
            left = [file.name for file in self.manifest.missing()]
            trouble = trouble or f"{some_names(left)} arrived with the wrong size"
            tries = 1 if len(left) < len(missing) else tries + 1

    def _verify(self, again: bool = False) -> list[str]:
        """Hash the files at hand that were not hashed yet. Remove the damaged ones, and name them."""
        manifest, started = self.manifest, time.monotonic()
        missing = manifest.missing()
        files = [f for f in manifest.files if f not in missing and (again or f.name not in manifest.verified)]
        meter = Meter("verified", sum(file.size for file in files), 0, started)
        blocks: list[int] = []
        with ThreadPoolExecutor(_HASH_THREADS) as pool:
            checks = {f: pool.submit(_is_sound, f, manifest.snapshot / f.name, blocks.append) for f in files}
            while wait(checks.values(), _TICK).not_done:
                self._report(meter, sum(blocks))
        damaged = [file for file, check in checks.items() if not check.result()]
        for file in damaged:
            self.cache.discard(manifest.commit, file)
        manifest.verified |= {file.name for file in files}
        manifest.verified -= {file.name for file in manifest.missing()}
        manifest.write()
        self.seconds["verify"] += time.monotonic() - started
        return [file.name for file in damaged]

    def _fetch(self, files: list[File], xet: bool) -> str:
        """One try. It returns what went wrong where another try may help."""
        for file in files:
            self.cache.discard(self.manifest.commit, file)
        self.cache.clear_orphans()
        self.cache.check_space(files)
        self.written.update(file.name for file in files)
        started, log = time.monotonic(), self.job.folder / "transfer.log"
        with log.open("wb") as output, self._start_transfer(output.fileno(), xet) as process:
            try:
                self._send_file_list(process, files)
                _wait_until_ready(process, log)
                stalled = self._watch(process, log)
            finally:
                process.kill()
        self.cache.clear_orphans()
        self.seconds["transfer"] += time.monotonic() - started
        if stalled:
            return f"it stalled, with no data for {self.request.stall_timeout} s"
        return self._diagnose(process.returncode, log.read_text(errors="replace")) if process.returncode else ""

    def _start_transfer(self, output: int, xet: bool) -> subprocess.Popen[bytes]:
        env = transfer.environment(os.environ, self.job.folder / "scratch", xet)
        try:
            argv = [self.request.python, sys.argv[0], "transfer"]
            return subprocess.Popen(
                argv, bufsize=0, stdin=subprocess.PIPE, stdout=output, stderr=output, env=env, close_fds=False
            )
        except OSError as error:
            raise self._no_library(f"cannot be run ({error.strerror})") from error

    def _send_file_list(self, process: subprocess.Popen[bytes], files: list[File]) -> None:
        arguments = {
            "repo_id": self.source.repo,
            "revision": self.manifest.commit,
            "cache_dir": str(self.cache.root),
            "endpoint": self.source.endpoint,
            "token": self.source.token or False,
        }
        order = json.dumps({"names": [file.name for file in files], "with": arguments})
        try:
            if process.stdin:
                process.stdin.write(f"{order}\n".encode())
        except BrokenPipeError as error:
            raise self._no_library("ended at once") from error

    def _watch(self, process: subprocess.Popen[bytes], log: Path) -> bool:
        """Report progress until the transfer ends or stalls. True is a stall, which a wait for the Hub is not."""
        total = sum(file.size for file in self.manifest.files)
        meter = Meter("downloaded", total, self._bytes_at_hand(), time.monotonic())
        with log.open(errors="replace") as news:
            while min(meter.idle_seconds, time.monotonic() - self.hub.resumes_at) < self.request.stall_timeout:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_TICK)
                if waits := transfer.WAITING.findall(news.read()):
                    self.hub.agree_to_wait(max(map(int, waits)) - 1)
                if process.returncode is not None:
                    return False
                self._report(meter, self._bytes_at_hand())
        return True

    def _bytes_at_hand(self) -> int:
        paths = [*self.cache.partials(), *(self.manifest.snapshot / file.name for file in self.manifest.files)]
        return sum(size_of(path) or 0 for path in paths)

    def _diagnose(self, status: int, log: str) -> str:
        if status == transfer.NO_LIBRARY:
            raise self._no_library("has no huggingface_hub")
        if any(os.strerror(number) in log for number in DISK_FULL):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(self.cache.root))
        try:
            for file in self.manifest.missing()[:1]:
                self.hub.check_access(self.manifest.commit, file.name)
        except HubAway as error:
            return str(error).rstrip(".")
        last_line = log.strip().rpartition("\n")[2] if status > 0 else ""
        if self.source.token:
            last_line = last_line.replace(self.source.token, "********")
        return last_line[:400].rstrip(".") or f"its process ended with status {status}"

    def _no_library(self, why: str) -> SparkedgeError:
        return SparkedgeError(f"{self.request.python} {why}. Set `python` to an interpreter that has huggingface_hub.")

    def _report(self, meter: Meter, done: int) -> None:
        meter.record(done, time.monotonic())
        waiting = f". {self.warnings[-1]}" if time.monotonic() < self.hub.resumes_at else ""
        self.job.write("progress", {"line": f"{meter}{waiting}"})

    def _announce_wait(self, message: str) -> None:
        self.warnings.append(message)
        self.job.write("progress", {"line": message})


def _is_sound(file: File, path: Path, advance: Callable[[int], object]) -> bool:
    """Right, and on the disk: a file that is recorded as verified must not be lost to a frozen host."""
    with path.open("rb") as stream:
        os.fsync(stream.fileno())
    return file.has_content(path, advance)


def _wait_until_ready(process: subprocess.Popen[bytes], log: Path) -> None:
    """Loading the library on a busy host is no stall."""
    deadline = time.monotonic() + _LOAD_SECONDS
    while process.poll() is None and transfer.READY.encode() not in log.read_bytes() and time.monotonic() < deadline:
        time.sleep(0.05)


def main() -> int:
    if sys.argv[1] == "transfer":
        return transfer.main()
    job = Job(Path(sys.argv[1]))
    given = job.accept()
    request = Request(Source(**given.pop("source")), **given)
    os.environ.update(request.environment)  # a unit inherits no proxy and no certificate authority
    try:
        with explained_os_errors():
            download = Download(job, request)
            try:
                download.run()
            finally:
                download.cache.give_to_owner()
    except SparkedgeError as error:
        job.write("outcome", {"error": str(error)})
        return 1
    seconds = {phase: round(value, 2) for phase, value in download.seconds.items()}
    job.write("outcome", {"downloaded": sorted(download.written), "seconds": seconds, "warnings": download.warnings})
    return 0
