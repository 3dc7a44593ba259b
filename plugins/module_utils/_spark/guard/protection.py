"""Keep the guard itself running on a host that is starved. Each measure needs a privilege that it may not have."""

from __future__ import annotations

import ctypes
import os
from pathlib import Path

MCL_CURRENT, MCL_FUTURE, MCL_ONFAULT = 1, 2, 4


def protect_self() -> dict[str, str]:
    """Take every measure that is allowed. Returns a warning for each of the others, by the measure's name."""
    warnings = {}
    for name, (measure, risk) in MEASURES.items():
        try:
            measure()
        except OSError as error:
            warnings[name] = f"The guard {risk} ({error.strerror})."
    return warnings


def _lock_memory() -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    # All of today's pages, so that the kill reads no code from disk. Of later mappings only the pages in use.
    for flags in (MCL_CURRENT, MCL_FUTURE | MCL_ONFAULT):
        if libc.mlockall(flags):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _avoid_oom_killer() -> None:
    Path("/proc/self/oom_score_adj").write_text("-1000")


def _raise_priority() -> None:
    os.setpriority(os.PRIO_PROCESS, 0, -20)


MEASURES = {
    "memory_lock": (_lock_memory, "may be paged out when it is needed: locking its memory takes CAP_IPC_LOCK"),
    "oom_score": (_avoid_oom_killer, "may fall to the OOM killer: a negative oom_score_adj takes CAP_SYS_RESOURCE"),
    "priority": (_raise_priority, "may be late on a busy host: raising its priority takes CAP_SYS_NICE"),
}
