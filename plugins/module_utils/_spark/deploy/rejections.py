"""After a deliberate rollback, the rejected entry is skipped until the inventory changes."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from ..._shared.model.entry import Entry
from ..agent.release import Release


def skip_rejected(
    entries: Sequence[Entry], current: Mapping[str, Entry], rejected: Collection[str]
) -> tuple[list[Entry], list[str]]:
    """The entries to deploy, and the names of those that were skipped. `rejected` holds fingerprints."""
    skipped = [entry.name for entry in entries if entry.fingerprint in rejected]
    wanted = [current.get(entry.name) if entry.name in skipped else entry for entry in entries]
    if None in wanted:  # A rejected newcomer replaces nobody.
        named = {entry.name for entry in entries}
        wanted = [*(entry for name, entry in current.items() if name not in named), *wanted]
    # A name that the inventory gives to another model is no longer the kept entry's.
    taken = {name for entry in entries if entry.name not in skipped for name in entry.served_names}
    return [entry if entry in entries else _without(taken, entry) for entry in wanted if entry], skipped


def rejection_lines(rejected: Iterable[Release]) -> list[str]:
    """For the status, which does not read the inventory."""
    return [
        f"rejected: the entry of {one.name} with {one.entry.source} on {one.entry.image} was rolled back from. "
        "site.yml skips it until you change it"
        for one in rejected
    ]


def _without(names: Collection[str], entry: Entry) -> Entry:
    return replace(
        entry, served_names=[name for at, name in enumerate(entry.served_names) if not at or name not in names]
    )
