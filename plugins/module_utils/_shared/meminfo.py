"""The kernel's memory figures."""

from __future__ import annotations

import re
from pathlib import Path

from .errors import SparkedgeError

GIB = 1024**3
MEMINFO = Path("/proc/meminfo")


def read_meminfo(path: Path = MEMINFO) -> dict[str, float]:
    """Every size in the file, in GiB. MemTotal and MemAvailable are always there."""
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise SparkedgeError(f"Cannot read {path}: {error.strerror}. Give a copy of /proc/meminfo.") from error
    sizes = {name: int(kib) * 1024 / GIB for name, kib in re.findall(r"^\s*(\S+):\s*(\d+)\s*kB", text, re.MULTILINE)}
    for name in ("MemTotal", "MemAvailable"):
        if name not in sizes:
            raise SparkedgeError(f"{path} has no line '{name}: <number> kB'. Give a whole copy of /proc/meminfo.")
    return sizes
