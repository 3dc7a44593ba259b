"""Runs in a container: fills memory up to a bound, and notes when it saw the line crossed and when it last ran."""

from __future__ import annotations

import mmap
import re
import struct
import sys
import time
from pathlib import Path

MIB = 1024**2
NOTES = struct.Struct("ddd")  # when it crossed, when it last ran, and how far above the line it was then


def margin_kib(floor_kib: float, share: float) -> float:
    """The guard's line is `floor_kib`. earlyoom's is a `share` of available and anonymous memory together."""
    sizes = dict(re.findall(r"(MemAvailable|AnonPages):\s*(\d+)", Path("/proc/meminfo").read_text()))
    available = int(sizes["MemAvailable"])
    return available - (share * (available + int(sizes["AnonPages"])) if share else floor_kib)


def main(notes_path: str, floor_kib: float, share: float, bound_mib: int) -> None:
    Path("/proc/self/comm").write_text("hog")
    with Path(notes_path).open("r+b") as file:
        notes = mmap.mmap(file.fileno(), NOTES.size)
    held, crossed = [], 0.0
    for _ in range(bound_mib):
        held.append(b"x" * MIB)
        margin, now = margin_kib(floor_kib, share), time.monotonic()
        crossed = 0.0 if margin > 0 else crossed or now
        notes[:] = NOTES.pack(crossed, now, margin)


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]), float(sys.argv[3]), int(sys.argv[4]))
