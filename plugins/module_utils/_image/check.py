"""Flags and variables, checked by the image that will run them. Importing vLLM is slow, so findings are kept."""

from __future__ import annotations

import hashlib
import inspect
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from .._errors import SparkedgeError
from .._files import read_document, write_document
from .._host.gpu import gpu_facts, is_gb10
from .._paths import CACHE
from .._settings.flags import to_argv
from . import probe
from .container import ask_container
from .images import Image, find_image
from .pairs import pair_warnings
from .verdict import refusals

FINDINGS = CACHE / "image-checks"
PROBE_SECONDS = 600

Settings = Mapping[str, Any]


def cached_check(
    image: str, vllm_args: Settings, env: Settings, model_config: Settings | None = None
) -> dict[str, Any] | None:
    """What `check_image` would return, or None where that takes a pull or a probe."""
    found = find_image(image)
    findings = _recall(found, _question(vllm_args, env)) if found else None
    return _judge(found, findings, vllm_args, model_config) if found and findings else None


def check_image(
    image: Image, vllm_args: Settings, env: Settings, model_config: Settings | None, gpu: bool, remember: bool = True
) -> dict[str, Any]:
    """The image's `id`, `vllm_version`, `command` and `warnings`, or an error that names all that it refuses."""
    question = _question(vllm_args, env)
    findings = _recall(image, question)
    if findings is None:
        # With the GPU attached, an image that needs a newer driver fails here, while the old engine still serves.
        options = ["--network=none", *(["--gpus=all"] if gpu else [])]
        command = ["python3", "-c", inspect.getsource(probe)]
        findings = ask_container(image, "flag-check", command, question, options, PROBE_SECONDS)
        del findings["output"]
        if remember:
            with suppress(PermissionError):  # Without root, each check asks anew.
                write_document(_file(image, question), findings, mode=0o600)
    return _judge(image, findings, vllm_args, model_config)


def findings_folder(image_id: str) -> Path:
    return FINDINGS / image_id.removeprefix("sha256:")


def _question(vllm_args: Settings, env: Settings) -> str:
    flags = [to_argv({key: value}) for key, value in sorted(vllm_args.items())]
    variables = {name: str(value) for name, value in env.items() if name.startswith("VLLM_")}
    return json.dumps({"flags": [words for words in flags if words], "variables": variables}, sort_keys=True)


def _file(image: Image, question: str) -> Path:
    digest = hashlib.sha256((inspect.getsource(probe) + question).encode()).hexdigest()
    return findings_folder(image.id) / f"{digest}.json"


def _recall(image: Image, question: str) -> dict[str, Any] | None:
    try:
        return read_document(_file(image, question))
    except (OSError, SparkedgeError):  # It is only a cache.
        return None


def _judge(image: Image, findings: Settings, vllm_args: Settings, model_config: Settings | None) -> dict[str, Any]:
    result = {"id": image.id, "vllm_version": findings["version"], "command": image.serve_command}
    if refused := refusals(findings):
        heading = f"{image.reference} (vLLM {findings['version']}) refuses these settings:"
        raise SparkedgeError("\n".join([heading, *refused]), **result)
    warnings = pair_warnings(findings, model_config or {}, vllm_args)
    return {**result, "warnings": warnings if warnings and is_gb10(gpu_facts()) else []}
