"""Memory over time, in one shape whether it comes from a start-up, an incident or the watcher."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...._shared.errors import SparkedgeError
from ...guard.gauge import Sample


@dataclass(frozen=True)
class Outage:
    start: float
    end: float
    label: str


@dataclass(frozen=True)
class Trace:
    title: str
    caption: str
    samples: Sequence[Sample]
    total_gib: float
    floor_gib: float | None = None
    forecast_available_gib: float | None = None
    phases: Sequence[tuple[float, str]] = ()
    outages: Sequence[Outage] = ()


def from_document(document: Mapping[str, Any]) -> Trace:
    """A start-up trace or a memory incident."""
    try:
        samples = sorted(Sample(*map(float, sample)) for sample in document["samples"])
        lowest_gib = min(sample.available_gib for sample in samples)
        story = f"Available memory went from {samples[0].available_gib:.1f} to {samples[-1].available_gib:.1f} GiB"
        story += f" in {samples[-1].time - samples[0].time:.0f} s. Its lowest was {lowest_gib:.1f} GiB."
        floor, forecast = (document.get(key) for key in ("floor_gib", "forecast_available_gib"))
        return Trace(
            title=str(document.get("title") or f"Memory incident: {document['subject']}"),
            caption=str(document.get("summary") or story),
            samples=samples,
            total_gib=float(document["total_gib"]),
            floor_gib=None if floor is None else float(floor),
            forecast_available_gib=None if forecast is None else float(forecast),
            phases=[(float(time), str(name)) for time, name in document.get("phases", ())],
        )
    except (KeyError, TypeError, ValueError) as error:
        raise SparkedgeError("It holds no memory samples. Give a start-up trace or a memory incident.") from error
