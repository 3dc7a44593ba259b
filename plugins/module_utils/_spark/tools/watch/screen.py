"""The watcher's display: a graph on a terminal, and one line for each reading anywhere else."""

from __future__ import annotations

import shutil
import sys
import time
from collections import deque
from collections.abc import Sequence

from .recording import DOWN, MEANINGS, UP, Reading

BLOCKS = " ▁▂▃▄▅▆▇█"
MARGIN = 11
EVENTS_SHOWN = 4
HOME, CLEAR_LINE, CLEAR_BELOW = "\x1b[H", "\x1b[K", "\x1b[J"


class Screen:
    def __init__(self) -> None:
        self._readings: deque[Reading] = deque(maxlen=1000)
        self._events: deque[str] = deque(maxlen=EVENTS_SHOWN)
        self._graphic = sys.stdout.isatty() and sys.stdout.encoding.lower() == "utf-8"

    def show(self, reading: Reading, complaint: str) -> None:
        line = describe(reading) + (f" ({complaint})" if complaint else "")
        if not self._graphic:
            print(line, flush=True)
            return
        columns, rows = shutil.get_terminal_size()
        if not self._readings:
            print("\n" * rows, end="")  # What was on the screen goes to the scrollback.
        elif reading.state != self._readings[-1].state:
            self._events.append(line)
        self._readings.append(reading)
        chart = graph(list(self._readings)[-max(columns - MARGIN - 1, 1) :], min(max(rows - EVENTS_SHOWN - 5, 2), 24))
        lines = [line, "", *chart, "┄ floor   ? answers ping but not SSH   x down   Ctrl-C ends", *self._events]
        print(
            HOME + "".join(f"{line[: columns - 1]}{CLEAR_LINE}\n" for line in lines) + CLEAR_BELOW, end="", flush=True
        )


def describe(reading: Reading) -> str:
    start = f"{time.strftime('%H:%M:%S', time.localtime(reading.time))}  {reading.host}"
    if reading.state != UP:
        return f"{start}  {MEANINGS[reading.state]}"
    return (
        f"{start}  available {reading.available_gib:.1f} GiB  free {reading.free_gib:.1f} GiB  {reading.phase}".rstrip()
    )


def graph(readings: Sequence[Reading], height: int) -> list[str]:
    """Available memory, one column a reading, from zero to the host's total."""
    row_gib = max(reading.total_gib or 1 for reading in readings) / height
    floor_gib = next((reading.floor_gib for reading in reversed(readings) if reading.floor_gib), None)
    lines = []
    for row in reversed(range(height)):
        is_floor = floor_gib is not None and int(floor_gib / row_gib) == row
        cells = (_cell(reading, row, row_gib) for reading in readings)
        axis = f"{(row + 1) * row_gib:5.1f} GiB {'┄' if is_floor else '│'}"
        lines.append(axis + "".join("┄" if is_floor and cell in " █" else cell for cell in cells))
    return lines


def _cell(reading: Reading, row: int, row_gib: float) -> str:
    if reading.available_gib is None:
        return "x" if reading.state == DOWN else "?"
    return BLOCKS[round(min(max(reading.available_gib / row_gib - row, 0), 1) * 8)]
