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
from .._paths import CACHE
from .._settings.flags import to_argv
from . import probe
from .container import ask_container
from .images import Image
from .verdict import Findings

FINDINGS = CACHE / "image-checks"
PROBE_SECONDS = 600

Settings = Mapping[str, Any]


def check_image(image: Image, vllm_args: Settings, env: Settings, gpu: bool, remember: bool) -> Findings:
    question = _question(vllm_args, env)
    digest = hashlib.sha256((inspect.getsource(probe) + question).encode()).hexdigest()
    cached = findings_folder(image.id) / f"{digest}.json"
    with suppress(OSError, SparkedgeError):  # It is only a cache.
        if answer := read_document(cached):
            return Findings(**answer)
    # With the GPU attached, an image that needs a newer driver fails here, while the old engine still serves.
    options = ["--network=none", *(["--gpus=all"] if gpu else [])]
    command = ["python3", "-c", inspect.getsource(probe)]
    answer = ask_container(image, "flag-check", command, question, options, PROBE_SECONDS)
    del answer["output"]
    if remember:
        with suppress(PermissionError):  # Without root, each check asks anew.
            write_document(cached, answer, mode=0o600)
    return Findings(**answer)


def findings_folder(image_id: str) -> Path:
    return FINDINGS / image_id.removeprefix("sha256:")


def _question(vllm_args: Settings, env: Settings) -> str:
    flags = [to_argv({key: value}) for key, value in sorted(vllm_args.items())]
    variables = {name: str(value) for name, value in env.items() if name.startswith("VLLM_")}
    return json.dumps({"flags": [words for words in flags if words], "variables": variables}, sort_keys=True)
