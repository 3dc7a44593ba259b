"""The account of a memory emergency, put together after the kill."""

from __future__ import annotations

import os
from collections.abc import Sequence, Set
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from ..._shared.meminfo import GIB
from .gauge import Sample
from .incidents import Incident
from .victims import Victim

CONSUMERS_KEPT = 10
# A smaller process is no suspect, and naming it in the summary would mislead.
NOTABLE_GIB = 1.0


@dataclass(frozen=True)
class Consumer:
    pid: int
    name: str
    resident_gib: float


def describe(victim: Victim | None, samples: Sequence[Sample], floor_gib: float, dying: Set[int]) -> Incident:
    """With no victim, memory is short and nothing of ours is left to end."""
    workload = victim.workload if victim else None
    forecast_gib = workload.forecast_available_gib if workload else None
    consumers = largest_consumers(dying)

    summary = f"The guard ended the {victim.role} {victim.name}" if victim else "The guard had nothing of ours to end"
    summary += f" when {_fall(samples)}, against a floor of {floor_gib:.1f} GiB"
    if forecast_gib is not None:
        summary += f" and a forecast of {forecast_gib:.1f} GiB"
    if consumers and (top := consumers[0]).resident_gib >= NOTABLE_GIB:
        summary += f"; the largest process left is {top.name} (PID {top.pid}, {top.resident_gib:.1f} GiB)"
    details = {
        "floor_gib": floor_gib,
        "forecast_available_gib": forecast_gib,
        "phases": workload.phases if workload else (),
        "samples": [[round(value, 3) for value in sample] for sample in samples],
        "consumers": [asdict(consumer) for consumer in consumers],
    }
    kind, subject = ("memory", victim.name) if victim else ("low_memory", "host")
    return Incident(samples[-1].time, kind, subject, f"{summary}.", details)


def largest_consumers(leave_out: Set[int], proc: Path = Path("/proc")) -> list[Consumer]:
    """By resident size, which misses GPU memory. Names only: another user's arguments may hold a secret."""
    page_gib = os.sysconf("SC_PAGE_SIZE") / GIB
    sizes = []
    for process in proc.iterdir():
        if process.name.isdigit() and int(process.name) not in leave_out:
            with suppress(OSError, IndexError):
                sizes.append((int((process / "statm").read_bytes().split()[1]), process))
    consumers = []
    for pages, process in sorted(sizes, reverse=True)[:CONSUMERS_KEPT]:
        with suppress(OSError):
            name = "".join(filter(str.isprintable, (process / "comm").read_text(errors="replace")))
            consumers.append(Consumer(int(process.name), name, round(pages * page_gib, 3)))
    return consumers


def _fall(samples: Sequence[Sample]) -> str:
    """The fall, timed from the last moment at which memory was still near the minute's best."""
    now = samples[-1]
    best_gib = max(sample.available_gib for sample in samples)
    if best_gib - now.available_gib < 0.1:
        return f"available memory stood at {now.available_gib:.1f} GiB"
    near_gib = best_gib - (best_gib - now.available_gib) / 20
    start = next(sample for sample in reversed(samples) if sample.available_gib >= near_gib)
    return (
        f"available memory fell from {start.available_gib:.1f} to {now.available_gib:.1f} GiB "
        f"in {now.time - start.time:.1f} s"
    )
