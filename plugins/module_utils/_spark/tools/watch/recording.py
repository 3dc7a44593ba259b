"""What the watcher saw, as one CSV row for each reading."""

from __future__ import annotations

import csv
from collections.abc import Sequence
from datetime import datetime, timezone
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from ...._shared.errors import SparkedgeError
from ...guard.gauge import Sample
from .trace import Outage, Trace

UP, NO_SSH, DOWN, UNKNOWN = "up", "no_ssh", "down", "unknown"
MEANINGS = {UP: "up", NO_SSH: "answers ping but not SSH", DOWN: "down", UNKNOWN: "no SSH, and ping cannot be run"}
FORMAT = "1"


class Reading(NamedTuple):
    time: float
    host: str
    state: str
    available_gib: float | None = None
    free_gib: float | None = None
    total_gib: float | None = None
    floor_gib: float | None = None
    forecast_available_gib: float | None = None
    phase: str = ""


HEADER = [*Reading._fields, "format"]


def begin(path: Path) -> None:
    """Start a new file, or go on with one of the watcher's own."""
    if path.exists() and path.stat().st_size:
        read(path)
        if not path.read_bytes().endswith(b"\n"):
            _append(path, [])
    else:
        _append(path, HEADER)


def append(path: Path, reading: Reading) -> None:
    moment = datetime.fromtimestamp(reading.time, timezone.utc).isoformat(timespec="milliseconds")
    _append(path, [moment, *(f"{cell:.3f}" if isinstance(cell, float) else cell for cell in reading[1:]), FORMAT])


def read(path: Path) -> list[Reading]:
    try:
        with path.open(newline="", encoding="utf-8-sig") as stream:
            header, *rows = csv.reader(stream)
        # A row that is too short was being written when the laptop lost power.
        rows = [row for row in rows if len(row) == len(HEADER) and row[-1]]
        if header != HEADER or any(row[-1] != FORMAT or row[2] not in MEANINGS for row in rows):
            raise ValueError("its columns differ")
        return [_parse(row) for row in rows]
    except (ValueError, csv.Error) as error:
        raise SparkedgeError(f"{path} is not a recording of this watcher ({error}). Name another file.") from error


def to_trace(readings: Sequence[Reading]) -> Trace:
    answered = [reading for reading in readings if reading.state == UP]
    if not answered:
        raise SparkedgeError("The host never answered, so there is nothing to draw.")
    samples = sorted(Sample(each.time, each.available_gib or 0, each.free_gib or 0) for each in answered)
    outages, previous = [], readings[0].time
    for state, group in groupby(readings, lambda reading: reading.state):
        *_, last = group
        if state != UP:
            outages.append(Outage(previous, last.time, MEANINGS[state]))
        previous = last.time
    caption = f"Available memory was lowest at {min(sample.available_gib for sample in samples):.1f} GiB."
    if outages:
        caption += f" SSH gave no answer for {sum(outage.end - outage.start for outage in outages):.0f} s in all."
    phases = [(next(group).time, phase) for phase, group in groupby(answered, lambda reading: reading.phase)]
    forecasts = [each.forecast_available_gib for each in answered if each.forecast_available_gib is not None]
    return Trace(
        title=f"Memory of {answered[-1].host}, watched over SSH",
        caption=caption,
        samples=samples,
        total_gib=answered[-1].total_gib or 0,
        floor_gib=next((each.floor_gib for each in reversed(answered) if each.floor_gib), None),
        forecast_available_gib=forecasts[-1] if forecasts else None,
        phases=[(time, phase or "no engine") for time, phase in phases] if any(name for _, name in phases) else (),
        outages=outages,
    )


def _parse(row: Sequence[str]) -> Reading:
    moment, host, state, *sizes, phase, _ = row
    available, free, total, floor, forecast = (float(size) if size else None for size in sizes)
    return Reading(
        datetime.fromisoformat(moment).timestamp(), host, state, available, free, total, floor, forecast, phase
    )


def _append(path: Path, row: Sequence[object]) -> None:
    with path.open("a", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerow(row)
