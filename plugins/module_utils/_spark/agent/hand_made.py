"""An engine that somebody set up by hand with Compose. It serves until ours has passed its gate."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from pathlib import Path

from ..._shared.errors import SparkedgeError
from ..._shared.process import attempt, run
from .progress import say

DEFAULT_PORT = 8000
DEFAULT_UTILIZATION = 0.9


@dataclass(frozen=True)
class HandMade:
    container: str
    running: bool
    port: int
    utilization: float
    cache_dir: Path | None


def find_hand_made(folder: Path) -> HandMade | None:
    """The vLLM container of the Compose project in that folder: the one that runs, or else the newest."""
    label = f"label=com.docker.compose.project.working_dir={folder}"
    containers = run("docker", "ps", "--all", "--quiet", "--no-trunc", "--filter", label).split()
    engines = list(filter(None, map(_inspect, containers)))
    running = [engine for engine in engines if engine.running]
    if len(running) > 1:
        raise SparkedgeError(
            f"{len(running)} vLLM containers of {folder} run, and one can be taken over. Stop the others."
        )
    return next(iter(running or engines), None)


def _inspect(container: str) -> HandMade | None:
    (details,) = json.loads(run("docker", "inspect", container))
    command = " ".join([details["Path"], *details["Args"]])
    if not re.search(r"\bvllm\b", command):
        return None
    caches = [mount for mount in details["Mounts"] if mount["Destination"].endswith("/.cache/huggingface")]
    return HandMade(
        container,
        details["State"]["Running"],
        int(_flag(command, "port") or DEFAULT_PORT),
        float(_flag(command, "gpu[-_]memory[-_]utilization") or DEFAULT_UTILIZATION),
        Path(caches[0]["Source"], "hub") if caches else None,
    )


def stop_hand_made(container: str) -> None:
    """The container is kept. Without its restart policy it cannot come back beside ours at the next boot."""
    say("stopping the hand-made engine")
    run("docker", "update", "--restart", "no", container)
    run("docker", "stop", container, timeout=120)


def resume_hand_made(container: str) -> bool:
    return attempt("docker", "start", container).returncode == 0


def _flag(command: str, name: str) -> str | None:
    found = re.search(rf"--{name}[= ]+([\d.]+)", command)
    return found[1] if found else None
