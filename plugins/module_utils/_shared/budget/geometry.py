"""For a plan, which pins nothing: what must be looked up for an entry, and the entry with the answers."""

from __future__ import annotations

from collections.abc import Mapping

from ..model.entry import Entry
from ..model.parts import Pin, Source, own_source, sources_of
from ..model.planned import Weights
from ..model.references import ADAPTER, GGUF, MODEL
from ..model.wire import Wire


def unmeasured(entry: Entry) -> list[Source]:
    kinds = (ADAPTER, GGUF, MODEL) if entry.draft_gib is None else (ADAPTER,)
    own = [] if entry.is_measured or not (entry.repo or entry.path) else [own_source(entry)]
    return [*own, *(source for source in sources_of(entry) if source.kind in kinds)]


def with_geometry(entry: Entry, found: Mapping[str, Wire]) -> Wire:
    """`found` has hf_model_info's results by the key of each source."""
    own = found.get(own_source(entry).key) or entry.to_wire()
    parts = {source.key: Pin.of(source, found[source.key]) for source in sources_of(entry) if source.key in found}
    weights = Weights(None, own["model_config"] or {}, own["checkpoint_gib"] or 0.0, own.get("files", []), parts)
    return weights.describe(weights.settle_task(entry))
