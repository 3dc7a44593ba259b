"""What a host must already have. The collection uses the Docker and the driver that it finds, and installs neither."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..._shared.meminfo import GIB
from ..._shared.process import NOT_FOUND, attempt
from .gpu import ask_driver, parse_gpus

# Enough for containers and their logs. A pull needs more, and says so itself.
DOCKER_DISK_GIB = 2
# Docker hands out GPUs once it finds one of these, whether or not a runtime named nvidia is registered.
GPU_HOOKS = ("nvidia-container-runtime-hook", "nvidia-cdi-hook")


def problems(gpu: bool) -> list[str]:
    """Everything that would stop an engine from starting here, each with its fix."""
    return [*_docker_problems(gpu), *(_driver_problems() if gpu else ())]


def _docker_problems(gpu: bool) -> Iterator[str]:
    result = attempt("docker", "info", "--format", "{{json .}}", timeout=30)
    if result.returncode == NOT_FOUND:
        yield (
            "Docker is not installed. DGX OS ships it; on another system, install Docker Engine and its "
            "Compose plugin. This collection never installs or replaces Docker."
        )
        return
    info = json.loads(result.stdout) if result.stdout.startswith("{") else {}
    if "host" in info:
        yield "The command `docker` is Podman on this host. The engine needs Docker Engine and its Compose plugin."
        return
    if not info.get("ServerVersion"):
        cause = " ".join(info.get("ServerErrors") or ()) or result.stderr.strip()
        yield f"The Docker daemon does not answer: {cause.rstrip('.')}. See `systemctl status docker`."
        return
    yield from _compose_problems(info)
    yield from _storage_problems(Path(info["DockerRootDir"]))
    if gpu and "nvidia" not in (info.get("Runtimes") or {}) and not any(map(shutil.which, GPU_HOOKS)):
        yield (
            "Docker cannot give a container the GPU, because the NVIDIA Container Toolkit is missing. "
            "Install the package nvidia-container-toolkit and restart Docker."
        )


def _compose_problems(info: dict[str, Any]) -> Iterator[str]:
    plugins = (info.get("ClientInfo") or {}).get("Plugins") or ()
    version = next((plugin.get("Version", "") for plugin in plugins if plugin.get("Name") == "compose"), "")
    if not version or re.match(r"v?[01]\.", version):
        yield (
            "`docker compose` (Compose v2 or later) is missing; the old `docker-compose` will not do. Install the "
            "package docker-compose-plugin from Docker, docker-compose-v2 on Ubuntu, or docker-compose on Debian 13."
        )


def _storage_problems(root: Path) -> Iterator[str]:
    if root.parts[:3] == ("/", "var", "snap"):
        yield "Docker is installed as a snap, which cannot read the engine's files. Install it from a deb package."
    elif root.is_dir() and (free_gib := shutil.disk_usage(root).free / GIB) < DOCKER_DISK_GIB:
        yield (
            f"Docker's folder {root} has {free_gib:.1f} GiB free and needs {DOCKER_DISK_GIB}. "
            "Run the playbook prune.yml, or see `docker system df`."
        )


def _driver_problems() -> Iterator[str]:
    answer = ask_driver()
    if parse_gpus(answer):
        return
    if "version mismatch" in answer:
        yield "The NVIDIA driver was upgraded and the old one is still loaded. Reboot the host."
    else:
        yield (
            f"The NVIDIA driver does not answer: {' '.join(answer.split()).rstrip('.')}. Repair it until "
            "`nvidia-smi` works, or set spark_vllm_gpu to false on a host that has no GPU."
        )
