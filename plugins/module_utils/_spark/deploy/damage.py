"""Every file of ours on a Spark that is not sound: status.yml names them, and a run begins by mending them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from ..._shared.copies import copy_of
from ..._shared.errors import SparkedgeError
from ..._shared.files import checksum_of
from ..._shared.paths import RUNTIME, STATE
from ..._shared.run_lock import LOCK_FILE
from ..._shared.systemd import is_running
from ..agent.records import Record, lasting_records, mend_records
from ..agent.release import Release, by_name
from ..agent.state import load_state
from ..agent.unit_hooks import GUARD_UNIT
from ..guard.service import ARMED
from ..host.installed import spoilt_files
from ..host.netplan import FILE as NETPLAN_FILE
from ..image.check import FINDINGS
from ..weights.cache import RepoCache
from ..weights.manifest import Manifest
from .compose import EXTRA_FILES
from .edges import EDGES_FILE, read_edges
from .host_files import restart_at_next_run

# A run or the host makes these again, or does without them.
PASSING = {
    STATE: ("webhook.json", "usage/*.json", "starts/*.json", "failures/*.json", "incidents/*.json"),
    FINDINGS: ("*/*.json",),
    RUNTIME: ("*.json", "workloads/*.json", "jobs/*/*.json"),
    LOCK_FILE.parent: (LOCK_FILE.name,),
}


def find_damage() -> list[str]:
    manifests = filter(None, (Manifest.read(cache, commit) for cache, commit in _snapshots()))
    spoilt = [*spoilt_files(), *(one.snapshot / file.name for one in manifests for file in one.missing())]
    if not any(release.group for release in _enabled_releases()):  # Then no run looks at the fabric.
        spoilt = [path for path in spoilt if path != "/" / NETPLAN_FILE]
    faults = [one.fault() for one in (*lasting_records(), *_other_records())]
    faults += [f"{path} is {'damaged' if path.exists() else 'missing'}" for path in spoilt]
    return list(dict.fromkeys(filter(None, faults)))


def mend_damage() -> None:
    """What is set aside here, the run's later steps make again."""
    if _armed().fault():
        restart_at_next_run(GUARD_UNIT)
    # Only the supervisor copies the sound ones. One of an earlier version would not keep a copy up to date.
    mend_records(chain(filter(Record.fault, lasting_records()), _other_records()))


def _other_records() -> Iterator[Record]:
    yield _armed()
    yield Record(EDGES_FILE, read_edges, copy_of(EDGES_FILE))
    for folder, patterns in PASSING.items():
        yield from (Record(path) for pattern in patterns for path in folder.glob(pattern))
    for file in (file for release in _enabled_releases() for file in release.entry.extra_files):
        yield Record(EXTRA_FILES / file.sha256, _has_its_checksum, is_needed=True)
    for cache, commit in _snapshots():
        yield Record(cache.records / "pins.json")
        yield Record(cache.records / f"{commit}.json", is_needed=True)


def _snapshots() -> Iterator[tuple[RepoCache, str]]:
    for release in _enabled_releases():
        for one in release.weights.downloads(release.entry, release.snapshot):
            yield RepoCache(Path(one.cache_dir), one.repo), one.commit


def _armed() -> Record:
    return Record(ARMED, is_needed=is_running(GUARD_UNIT))


def _has_its_checksum(path: Path) -> bool | None:
    return checksum_of(path) == path.name or None


def _enabled_releases() -> list[Release]:
    with suppress(SparkedgeError):  # The record of a release that cannot be read is named by itself.
        return [release for release in by_name(load_state().current).values() if release.entry.enabled]
    return []
