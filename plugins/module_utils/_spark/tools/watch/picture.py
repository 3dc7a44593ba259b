"""A trace as one SVG picture that needs no script, font or other file."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterator, Sequence
from datetime import datetime, timezone
from html import escape
from itertools import groupby
from typing import NamedTuple

from ...guard.gauge import Sample
from .trace import Trace

WIDTH, LEFT, RIGHT = 960, 64, 820
PLOT_HEIGHT = 280
LINE_HEIGHT = 17
LETTER_WIDTH = 6.8  # of a 12 px sans-serif, on the wide side
MOST_PHASE_ROWS = 6
INK, GREY, BLUE, RED, GREEN, AMBER = "#1f2933", "#66727f", "#1565c0", "#c62828", "#2e7d32", "#b26a00"
TIME_STEPS_S = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400)
MEMORY_STEPS_GIB = (0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500)


def draw(trace: Trace) -> str:
    caption = textwrap.wrap(trace.caption, 130, max_lines=4)
    plot = _Plot(trace, below=52 + LINE_HEIGHT * len(caption))
    height = plot.bottom + 56
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" height="{height}" '
        'role="img" font-family="Helvetica, Arial, sans-serif" font-size="12" stroke-linejoin="round">',
        f"<title>{_safe(trace.title)}</title><desc>{_safe(trace.caption)}</desc>",
        _box(0, 0, WIDTH, height, "#fff"),
        _text(LEFT, 28, trace.title, INK, 'font-size="17" font-weight="bold"'),
        *(_text(LEFT, 49 + LINE_HEIGHT * row, line, INK, 'font-size="13"') for row, line in enumerate(caption)),
        *plot.phases(),
        *plot.axes(),
        *plot.outages(),
        *plot.memory(),
        *plot.levels(),
        "</svg>\n",
    ]
    return "\n".join(parts)


class _Band(NamedTuple):
    left: float
    width: float
    name: str
    row: int


class _Plot:
    def __init__(self, trace: Trace, below: int) -> None:
        self.trace = trace
        times = [sample.time for sample in trace.samples] + [t for gap in trace.outages for t in (gap.start, gap.end)]
        self.start, self.span = min(times), max(max(times) - min(times), 1.0)
        self.ceiling = max(trace.total_gib, *(sample.available_gib for sample in trace.samples), 1.0)
        self.bands = list(self._bands())
        self.top = below + LINE_HEIGHT * min(len({band.row for band in self.bands}), MOST_PHASE_ROWS)
        self.bottom = self.top + PLOT_HEIGHT

    def x(self, time: float) -> float:
        return LEFT + (RIGHT - LEFT) * min(max((time - self.start) / self.span, 0), 1)

    def y(self, gib: float) -> float:
        return self.bottom - PLOT_HEIGHT * min(max(gib / self.ceiling, 0), 1)

    def axes(self) -> Iterator[str]:
        for gib in _ticks(self.ceiling, MEMORY_STEPS_GIB):
            yield _line(LEFT, self.y(gib), RIGHT, self.y(gib), "#dde2e7")
            yield _text(LEFT - 6, self.y(gib) + 4, f"{gib:g} GiB", GREY, 'text-anchor="end"')
        unit, unit_s = ("s", 1) if self.span <= 300 else ("min", 60) if self.span <= 5 * 3600 else ("h", 3600)
        for seconds in _ticks(self.span, TIME_STEPS_S):
            x = self.x(self.start + seconds)
            yield _line(x, self.bottom, x, self.bottom + 5, GREY)
            yield _text(x, self.bottom + 19, f"{seconds / unit_s:g} {unit}", GREY, 'text-anchor="middle"')
        yield _line(LEFT, self.bottom, RIGHT, self.bottom, GREY)
        start = datetime.fromtimestamp(self.start, timezone.utc)
        footer = f"From {start:%Y-%m-%d %H:%M:%S} UTC, on a host with {self.trace.total_gib:.1f} GiB"
        yield _text(LEFT, self.bottom + 42, footer, GREY)

    def phases(self) -> Iterator[str]:
        for index, band in enumerate(self.bands):
            yield _box(band.left, self.top, band.width, PLOT_HEIGHT, "#f1f3f6" if index % 2 else "#fafbfc")
        named = [(band, self.top - 5 - band.row * LINE_HEIGHT) for band in self.bands if band.row < MOST_PHASE_ROWS]
        for band, baseline in named:
            yield _line(band.left, baseline - 10, band.left, self.bottom, "#b8c0c9")
        for band, baseline in named:
            yield _box(band.left + 1, baseline - 11, len(band.name) * LETTER_WIDTH, 15, "#fff")
            yield _text(band.left + 4, baseline, band.name, GREY)

    def outages(self) -> Iterator[str]:
        for outage in self.trace.outages:
            left, width = self.x(outage.start), max(self.x(outage.end) - self.x(outage.start), 1)
            yield _box(left, self.top, width, PLOT_HEIGHT, AMBER, 0.16)
            if width > LINE_HEIGHT:
                x, y = left + width / 2 + 4, self.top + PLOT_HEIGHT / 2
                yield _text(x, y, outage.label, AMBER, f'text-anchor="middle" transform="rotate(-90 {x:.1f} {y:.1f})"')

    def memory(self) -> Iterator[str]:
        def outages_before(sample: Sample) -> int:
            return sum(outage.start < sample.time for outage in self.trace.outages)

        for _, group in groupby(self.trace.samples, outages_before):
            samples = self._thinned(list(group))
            available = " ".join(f"{self.x(time):.1f},{self.y(gib):.1f}" for time, gib, _ in samples)
            free = " ".join(f"{self.x(time):.1f},{self.y(gib):.1f}" for time, _, gib in samples)
            ground = f"{self.x(samples[-1].time):.1f},{self.bottom} {self.x(samples[0].time):.1f},{self.bottom}"
            yield f'<polygon points="{available} {ground}" fill="{BLUE}" fill-opacity="0.1"/>'
            yield f'<polyline points="{free}" fill="none" stroke="{GREY}"/>'
            yield f'<polyline points="{available}" fill="none" stroke="{BLUE}" stroke-width="2.2"/>'
        time, lowest, _ = min(self.trace.samples, key=lambda sample: sample.available_gib)
        colour = RED if lowest <= (self.trace.floor_gib or 0) else BLUE
        x, y = self.x(time), self.y(lowest)
        yield f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4" fill="{colour}"/>'
        label_x, label_y = min(max(x, LEFT + 54), RIGHT - 54), y + 19 if y + 24 < self.bottom else y - 10
        yield _text(label_x, label_y, f"lowest {lowest:.1f} GiB", colour, 'text-anchor="middle" font-weight="bold"')

    def levels(self) -> Iterator[str]:
        """The floor and the forecast, and a name for every line in the right margin."""
        trace, last = self.trace, self.trace.samples[-1]
        labels = [(self.y(last.available_gib), "available", BLUE), (self.y(last.free_gib), "free", GREY)]
        if trace.floor_gib is not None:
            yield _box(LEFT, self.y(trace.floor_gib), RIGHT - LEFT, self.bottom - self.y(trace.floor_gib), RED, 0.06)
        for name, gib, colour in (("floor", trace.floor_gib, RED), ("forecast", trace.forecast_available_gib, GREEN)):
            if gib is not None:
                yield _line(LEFT, self.y(gib), RIGHT, self.y(gib), colour, 'stroke-width="1.5" stroke-dasharray="6 4"')
                labels.append((self.y(gib), f"{name} {gib:.1f} GiB", colour))
        y = -math.inf
        for wanted_y, label, colour in sorted(labels):
            y = max(wanted_y, y + 14)
            yield _text(RIGHT + 10, y + 4, label, colour)

    def _bands(self) -> Iterator[_Band]:
        """One for each phase, with its name in the lowest row that is free."""
        phases = sorted(self.trace.phases, key=lambda phase: phase[0])
        edges = [*(self.x(time) for time, _ in phases), RIGHT]
        row_ends = [0.0] * MOST_PHASE_ROWS
        for (_, name), left, right in zip(phases, edges, edges[1:]):
            if right > LEFT:  # Otherwise it was over before the first sample.
                row = next((row for row, end in enumerate(row_ends) if end <= left), MOST_PHASE_ROWS)
                if row < MOST_PHASE_ROWS:
                    row_ends[row] = left + 8 + len(name) * LETTER_WIDTH
                yield _Band(left, right - left, name[: int((WIDTH - left - 4) / LETTER_WIDTH)], row)

    def _thinned(self, samples: Sequence[Sample]) -> list[Sample]:
        """The ends, the lowest and the highest of each pixel column: a day's trace stays small and keeps every dip."""
        kept = {samples[0], samples[-1]}
        for _, group in groupby(samples, lambda sample: round(self.x(sample.time))):
            column = sorted(group, key=lambda sample: sample.available_gib)
            kept |= {column[0], column[-1]}
        return sorted(kept)


def _ticks(limit: float, steps: Sequence[float]) -> list[float]:
    step = next((step for step in steps if limit / step <= 8), steps[-1] * math.ceil(limit / steps[-1] / 8))
    return [index * step for index in range(int(limit / step) + 1)]


def _box(x: float, y: float, width: float, height: float, colour: str, opacity: float = 1) -> str:
    size = f'width="{width:.1f}" height="{height:.1f}"'
    return f'<rect x="{x:.1f}" y="{y:.1f}" {size} fill="{colour}" fill-opacity="{opacity}"/>'


def _line(x1: float, y1: float, x2: float, y2: float, colour: str, style: str = "") -> str:
    return f'<line x1="{x1:.1f}" y1="{y1:.1f}" x2="{x2:.1f}" y2="{y2:.1f}" stroke="{colour}" {style}/>'


def _text(x: float, y: float, text: str, colour: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" fill="{colour}" {style}>{_safe(text)}</text>'


def _safe(text: str) -> str:
    return escape("".join(filter(str.isprintable, text)))
