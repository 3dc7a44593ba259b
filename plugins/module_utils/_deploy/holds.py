"""After a deliberate rollback, the rejected entry is skipped until the inventory changes."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from .._engine.release import digest

Entry = dict[str, Any]


def apply_holds(
    entries: Sequence[Entry], current: Mapping[str, Entry], rejected: Collection[str]
) -> tuple[list[Entry], list[str]]:
    """The entries to deploy, and the names that are held back. `rejected` holds digests of entries."""
    held = [entry["name"] for entry in entries if digest(entry) in rejected]
    wanted = [current.get(entry["name"]) if entry["name"] in held else entry for entry in entries]
    if None in wanted:  # A rejected newcomer replaces nobody.
        named = {entry["name"] for entry in entries}
        wanted = [*(entry for name, entry in current.items() if name not in named), *wanted]
    return [entry for entry in wanted if entry], held
