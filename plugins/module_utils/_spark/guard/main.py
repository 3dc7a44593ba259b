"""The program behind sparkedge-guard.service."""

from __future__ import annotations

import time
from pathlib import Path

from ..._shared.errors import SparkedgeError
from ..._shared.files import write_document
from ..._shared.meminfo import read_meminfo
from .cgroups import CGROUPS, hierarchies
from .gauge import Gauge
from .guard import Guard
from .protection import protect_self
from .service import ARMED, BAD_SETTINGS, SETTINGS, announce_ready, log, read_settings


def main() -> int:
    try:
        guard = arm()
    except SparkedgeError as error:
        log("error", str(error))
        return BAD_SETTINGS
    while True:
        time.sleep(guard.look())


def arm() -> Guard:
    settings = read_settings(SETTINGS)
    meminfo, floor_gib = Path(settings["meminfo"]), float(settings["floor_gib"])
    total_gib = round(read_meminfo(meminfo)["MemTotal"], 3)
    if not 0 < floor_gib < total_gib:
        raise SparkedgeError(
            f"spark_guard_floor_gib is {floor_gib:g}, and this host has {total_gib:.1f} GiB. "
            "Give a number of GiB above 0 and well below that, such as 6."
        )
    gauge = Gauge(meminfo)
    if gauge.read() is None:
        raise SparkedgeError(f"{meminfo} is not in the kernel's format. Set spark_guard_meminfo to /proc/meminfo.")
    if not hierarchies():
        raise SparkedgeError(f"The guard could end nothing, because no cgroups are mounted at {CGROUPS}. Mount them.")

    warnings = protect_self()
    for warning in warnings.values():
        log("warning", warning)
    write_document(ARMED, {"floor_gib": floor_gib, "meminfo": str(meminfo), "warnings": warnings})
    announce_ready(f"Armed at {floor_gib:g} GiB available" + (f", without: {', '.join(warnings)}" if warnings else ""))
    return Guard(gauge, floor_gib, total_gib)
