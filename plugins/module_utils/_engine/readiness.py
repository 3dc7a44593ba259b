"""Whether the host can take a start now."""

from __future__ import annotations

import os
import time
from pathlib import Path

from .._errors import SparkedgeError
from .._host.gpu import gpu_ready
from .._meminfo import read_meminfo
from .._process import attempt
from .progress import say, wait_until
from .release import Release
from .settings import Settings

SETTLE_SECONDS = 0.5
SETTLED_GIB = 0.25


def available_gib() -> float:
    return read_meminfo()["MemAvailable"]


def has_room(release: Release, settings: Settings) -> bool:
    return available_gib() >= pool_share_gib(release, settings) + settings.floor_gib


def pool_share_gib(release: Release, settings: Settings) -> float:
    """What the engine takes of the host's own memory. On a discrete GPU its budget is VRAM."""
    return release.budget_gib if settings.unified_memory else 0.0


def wait_for_host(release: Release, settings: Settings) -> None:
    say(f"{release.name}: waiting for memory")
    limit = settings.memory_wait_seconds
    if not wait_until(lambda: attempt("docker", "version").returncode == 0, limit, pause=2):
        raise SparkedgeError("The Docker daemon does not answer. See `systemctl status docker`.")
    if settings.gpu and not wait_until(gpu_ready, limit, pause=2):
        raise SparkedgeError("The GPU is not ready. See `nvidia-smi`.")
    wait_until(lambda: _has_settled() and has_room(release, settings), limit)
    if available_gib() < pool_share_gib(release, settings):
        raise SparkedgeError(
            f"{release.name} needs {release.budget_gib:.1f} GiB, and after {limit} s only {available_gib():.1f} GiB "
            "is available. Stop what else holds memory, or raise spark_vllm_memory_wait_seconds."
        )


def drop_from_page_cache(snapshot: str) -> None:
    """CUDA allocations have failed against a full page cache, though MemAvailable counts it as free."""
    for path in filter(Path.is_file, Path(snapshot).glob("*")):
        with path.open("rb") as stream:
            os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _has_settled() -> bool:
    """vLLM sizes its cache from host-wide memory, and fails if that rises while it measures."""
    before = available_gib()
    time.sleep(SETTLE_SECONDS)
    return available_gib() - before < SETTLED_GIB
