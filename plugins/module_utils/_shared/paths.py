"""Where the collection keeps its files on a Spark."""

from __future__ import annotations

from pathlib import Path

CONFIG = Path("/etc/sparkedge")
PROGRAMS = Path("/opt/sparkedge")
STATE = Path("/var/lib/sparkedge")
CACHE = Path("/var/cache/sparkedge")
RUNTIME = Path("/run/sparkedge")
USAGE = STATE / "usage"  # the token counts of all engines
