"""Whether a model's files, with those of its other parts, are whole on this host."""

from __future__ import annotations

from pathlib import Path

from ..._shared.model.entry import Entry
from ..._shared.model.planned import Download, Weights
from ..._shared.model.references import has_own_weights
from .manifest import snapshot_is_whole


def lacking(entry: Entry, weights: Weights, snapshot: str) -> list[Download]:
    return [
        one
        for one in weights.downloads(entry, snapshot)
        if not snapshot_is_whole(Path(one.cache_dir), one.repo, one.commit, one.patterns, has_own_weights(one.kind))
    ]


def is_whole(entry: Entry, weights: Weights, snapshot: str) -> bool:
    folders = filter(None, [entry.path, *(pin.path for pin in weights.parts.values())])
    return all(Path(folder).is_dir() for folder in folders) and not lacking(entry, weights, snapshot)
