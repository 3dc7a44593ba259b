"""Bring a snapshot to its pinned commit: refuse early, start or rejoin its download, and report how that went."""

from __future__ import annotations

import math
import os
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..._shared.errors import SparkedgeError
from ..job import MEMORY_LIMIT, Job
from . import worker
from .cache import RepoCache, explained_os_errors
from .files import File
from .folder import inspect_folder
from .hub import Hub
from .manifest import Manifest
from .resolve import resolve_commit, resolve_manifest
from .source import COMMIT, Source


@dataclass(frozen=True)
class Options:
    python: str | None = None
    include: Sequence[str] = ()
    with_weights: bool = True
    update: bool = False
    verify: bool = False
    stall_timeout: int = 60
    wait: int | None = None
    rejoin: str | None = None
    check_mode: bool = False


def download_job(cache: RepoCache, commit: str) -> Job:
    return Job.find("download", cache.folder.resolve(), commit)


@explained_os_errors()
def check_folder(folder: Path, include: Sequence[str] = (), with_weights: bool = True) -> dict[str, Any]:
    inspect_folder(folder, include, with_weights)
    return {"path": str(folder), "commit": None, "finished": True, "downloaded": []}


@explained_os_errors()
def ensure_snapshot(source: Source, cache_dir: Path, options: Options) -> dict[str, Any]:
    if options.rejoin and not COMMIT.fullmatch(options.rejoin):
        raise SparkedgeError("rejoin must be the commit that an unfinished call returned.")
    if options.stall_timeout < 1:
        raise SparkedgeError("stall_timeout must be at least 1 second.")
    return Snapshot(source, RepoCache(cache_dir, source.repo), options).ensure()


class Snapshot:
    def __init__(self, source: Source, cache: RepoCache, options: Options) -> None:
        self.deadline = math.inf if options.wait is None else time.monotonic() + options.wait
        self.source, self.cache, self.options = source, cache, options
        self.warnings: list[str] = []
        self.hub = Hub(source, self.warnings.append)
        self.commit = options.rejoin or resolve_commit(self.hub, cache, options.update)
        self.job = download_job(cache, self.commit)
        self.result: dict[str, Any] = {
            "changed": cache.pins().get(source.revision, self.commit) != self.commit,
            "path": str(cache.snapshot(self.commit)),
            "commit": self.commit,
            "finished": True,
            "downloaded": [],
            "warnings": self.warnings,
        }

    def ensure(self) -> dict[str, Any]:
        following = self.job.is_running() or (self.options.rejoin and self.job.folder.exists())
        if following and not self.options.check_mode:
            self._pin()
            order = self.job.read("order")
            # A job that an earlier run started may have been asked for less than this run is.
            enough = order.get("verify", False) >= self.options.verify
            enough &= order.get("with_weights", True) >= self.options.with_weights
            if not self._follow() or (enough and set(self.options.include) <= set(order.get("include", ()))):
                return self.result
        manifest, warnings = resolve_manifest(
            self.hub, self.cache, self.commit, self.options.include, self.options.verify, self.options.with_weights
        )
        self.warnings += warnings
        if self.options.check_mode or self.cache.unwritable_folder():
            self._predict(manifest)
        elif manifest.is_whole() and not self.options.verify:
            self._adopt_whole(manifest)
        else:
            self._start(manifest)
            self._follow()
        return self.result

    def _predict(self, manifest: Manifest) -> None:
        """Write nothing. That is also all that can be done for a read-only cache."""
        wrong = manifest.missing()
        if self.options.verify:
            wrong = [file for file in manifest.files if not file.has_content(manifest.snapshot / file.name)]
        unwritable = self.cache.unwritable_folder()
        if wrong and unwritable:
            raise SparkedgeError(
                f"Cannot write to {unwritable}, and {self.source.repo} is not whole. Run with become, or give the "
                f"cache one owner: sudo chown -R {os.geteuid()} {self.cache.root}"
            )
        self._check_access_and_space(wrong)
        self.result.update(changed=self.result["changed"] or bool(wrong), downloaded=[file.name for file in wrong])

    def _check_access_and_space(self, missing: list[File]) -> None:
        if missing:
            self.hub.check_access(self.commit, max(missing, key=lambda file: file.size).name)
            self.cache.check_space(missing)

    def _adopt_whole(self, manifest: Manifest) -> None:
        if manifest != Manifest.read(self.cache, self.commit):
            manifest.write()
        self._pin()
        self._write_ref()
        if self.job.folder.exists():
            self._remove_job()

    def _start(self, manifest: Manifest) -> None:
        self._check_access_and_space(manifest.missing())
        request = worker.Request(
            source=self.source,
            cache_dir=str(self.cache.root),
            commit=self.commit,
            python=self.options.python or sys.executable,
            verify=self.options.verify,
            stall_timeout=self.options.stall_timeout,
            environment=dict(os.environ),
        )
        with self.job.control():
            if self.job.is_running():
                return
            earlier = self.job.read("outcome").get("error")
            if earlier:
                self.warnings.append(f"An earlier download failed, and is tried again. {earlier}")
            self.job.remove()
            self.cache.create()
            if self.cache.folder.exists():
                self.cache.clear_orphans()  # they may be what fills the disk
            manifest.write()
            self._pin()
            order = {"verify": request.verify, "include": manifest.include, "with_weights": manifest.with_weights}
            self.job.write("order", order)
            self.job.start(worker, asdict(request), f"Download of {self.source.repo}")
        self.result["changed"] |= bool(manifest.missing())

    def _follow(self) -> bool:
        """Whether the job has ended, and well."""
        if not self.job.wait(self.deadline):
            line = self.job.read("progress").get("line", "starting")
            self.result.update(finished=False, progress=f"{self.source.repo}: {line}", rejoin={"rejoin": self.commit})
            return False
        with self.job.control():
            outcome = self.job.read("outcome") or self._explain_missing_outcome()
        self._remove_job()
        if "error" in outcome:
            self.cache.clear_orphans()
            self.cache.give_to_owner()
            raise SparkedgeError(outcome["error"])
        self._write_ref()
        self.warnings += outcome.pop("warnings", [])
        self.result.update(outcome, changed=self.result["changed"] or bool(outcome.get("downloaded")))
        return True

    def _explain_missing_outcome(self) -> dict[str, Any]:
        order, subject = self.job.read("order"), f"The download of {self.source.repo}"
        if not order:  # another run that followed the job has collected its outcome
            manifest = Manifest.read(self.cache, self.commit)
            return {} if manifest and manifest.is_whole() else {"error": f"{subject} failed. Run again to see why."}
        if self.job.was_ended_by_guard():
            cause = "was ended by the memory guard, because the host ran short of memory. Free some memory"
        elif self.job.log():
            cause = f"crashed:\n{self.job.log()}\nPlease report that"
        else:
            cause = f"was killed, by hand or for lack of memory (its limit is {MEMORY_LIMIT}B). See the journal"
        return {"error": f"{subject} {cause}, and run again. Finished files are kept."}

    def _pin(self) -> None:
        pins = self.cache.pins()
        if self.source.revision != self.commit and pins.get(self.source.revision) != self.commit:
            self.cache.write_pins({**pins, self.source.revision: self.commit})
        self.cache.give_to_owner()

    def _write_ref(self) -> None:
        """Let programs that know the model by name find it with no network. A ref of the owner's stays."""
        revision, ref = self.source.revision, self.cache.ref(self.source.revision)
        if revision != self.commit and ref != self.commit and (ref is None or self.options.update):
            self.cache.write_ref(revision, self.commit)
            self.cache.give_to_owner()

    def _remove_job(self) -> None:
        with self.job.control():
            if not self.job.is_running():
                self.job.remove()
