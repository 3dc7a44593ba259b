"""After a deliberate rollback, the rejected entry is skipped until the inventory changes."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from .._model.entry import Entry


def skip_rejected(
    entries: Sequence[Entry], current: Mapping[str, Entry], rejected: Collection[str]
) -> tuple[list[Entry], list[str]]:
    """The entries to deploy, and the names of those that were skipped. `rejected` holds fingerprints."""
    skipped = [entry.name for entry in entries if entry.fingerprint in rejected]
    wanted = [current.get(entry.name) if entry.name in skipped else entry for entry in entries]
    if None in wanted:  # A rejected newcomer replaces nobody.
        named = {entry.name for entry in entries}
        wanted = [*(entry for name, entry in current.items() if name not in named), *wanted]
    return [entry for entry in wanted if entry], skipped
