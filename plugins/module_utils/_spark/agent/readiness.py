"""Whether the host can take a start now."""

from __future__ import annotations

import time
from contextlib import suppress
from pathlib import Path

from ..._shared.errors import SparkedgeError
from ..._shared.meminfo import read_meminfo
from ..._shared.process import attempt
from ..host.gpu import ask_driver, gpu_ready
from .progress import say, wait_until
from .release import Release
from .settings import Settings

DROP_CACHES = Path("/proc/sys/vm/drop_caches")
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
    limit = settings.memory_wait_seconds
    if not wait_until(lambda: attempt("docker", "version").returncode == 0, limit, pause=2):
        raise SparkedgeError("The Docker daemon does not answer. See `systemctl status docker`.")
    if settings.gpu and not gpu_ready():
        say(f"{release.name}: waiting for the GPU's driver")
        if not wait_until(gpu_ready, limit, pause=2):
            raise SparkedgeError(f"The GPU is not ready after {limit} s. nvidia-smi says: {ask_driver()}")
    say(f"{release.name}: waiting for memory")
    wait_until(lambda: has_memory_settled() and has_room(release, settings), limit)
    if available_gib() < pool_share_gib(release, settings):
        raise SparkedgeError(
            f"{release.name} needs {release.budget_gib:.1f} GiB, and after {limit} s only {available_gib():.1f} GiB "
            "is available. Stop what else holds memory, or raise spark_vllm_memory_wait_seconds."
        )


def free_page_cache(release: Release, settings: Settings) -> None:
    """To CUDA on unified memory, only MemFree is free, though MemAvailable counts the page cache too."""
    if settings.gpu and settings.unified_memory and read_meminfo()["MemFree"] < release.budget_gib + settings.floor_gib:
        say(f"{release.name}: freeing the page cache")
        attempt("sync")  # Only pages that are on the disk can go.
        with suppress(OSError):  # read-only in a container
            DROP_CACHES.write_text("1")


def spare_gib(release: Release, settings: Settings) -> float:
    """What the page cache may take, and leave the engine all its share."""
    return read_meminfo()["MemFree"] - pool_share_gib(release, settings) - settings.floor_gib


def has_memory_settled() -> bool:
    """vLLM sizes its cache from host-wide memory, and fails if that rises while it measures."""
    before = available_gib()
    time.sleep(SETTLE_SECONDS)
    return available_gib() - before < SETTLED_GIB
