"""The set-up behind a figure, in a form that can be sent to strangers: no key, host name, address or path."""

from __future__ import annotations

import platform
import re
from collections.abc import Mapping
from typing import Any

from ...._shared.meminfo import read_meminfo
from ...._shared.model.wire import Wire
from ...agent.release import Release
from ...host.gpu import Gpu

LEFT_OUT = "(left out)"
_PRIVATE_NAME = re.compile(r"key|token(?!s|izer)|secret|pass|auth|credential|header|url|host|addr|domain|_ip", re.I)
_PLAIN_WORD = re.compile(r"(?!sk-|hf_)[\w,+-]{1,30}|\d+\.\d+[a-z]?")
_PUBLIC_IMAGE = re.compile(r"(docker\.io/)?vllm/|nvcr\.io/nvidia/")


def describe_setup(release: Release, gpu: Gpu | None) -> Wire:
    entry = release.entry
    return {
        **{key: getattr(entry, key) for key in ("engine", "profile", "repo", "quant", "task", "published_speed")},
        "commit": release.weights.commit,
        # A private registry's name is a host name.
        "image": entry.image if _PUBLIC_IMAGE.match(entry.image) else entry.image.rpartition("/")[2],
        "image_id": release.image.id,
        "vllm_version": release.image.vllm_version,
        "vllm_args": shareable(release.vllm_args),
        "env": shareable({name: value for name, value in entry.env.items() if _tunes_vllm(name)}),
        "nodes": len(release.group.addresses) if release.group else 1,
        "budget_gib": release.budget_gib,
        "memory_gib": round(read_meminfo()["MemTotal"], 1),
        "gpu": gpu and gpu.name,
        "driver": gpu and gpu.driver,
        "kernel": f"{platform.release()} {platform.machine()}",
    }


def shareable(value: Any, name: str = "") -> Any:
    """Numbers, switches and plain words stay. Any other text might be private, and goes."""
    if _PRIVATE_NAME.search(name):
        return LEFT_OUT
    if isinstance(value, Mapping):
        return {key: shareable(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [shareable(item) for item in value]
    return LEFT_OUT if isinstance(value, str) and not _PLAIN_WORD.fullmatch(value) else value


def _tunes_vllm(variable: str) -> bool:
    return variable.startswith(("VLLM_", "NCCL_", "CUDA_", "TORCH", "PYTORCH_", "FLASHINFER_", "OMP_", "MAX_JOBS"))
