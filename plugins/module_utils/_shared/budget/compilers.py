"""How many kernel compilers may run at once."""

from __future__ import annotations

# One nvcc job of FlashInfer takes 3 to 8 GiB, and with MAX_JOBS unset there is one for each core
# (flashinfer-ai/flashinfer#3634).
LARGEST_JOB_GIB = 8.0
TYPICAL_JOB_GIB = 5.5


def max_jobs(headroom_gib: float, cores: int) -> int:
    """The MAX_JOBS with which even the largest jobs stay within the headroom; never below 1."""
    return max(1, min(cores, int(headroom_gib // LARGEST_JOB_GIB)))
