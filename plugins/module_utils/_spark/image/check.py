"""Flags and variables, checked by the image that will run them. Importing vLLM is slow, so findings are kept."""

from __future__ import annotations

import hashlib
import inspect
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..._shared.errors import SparkedgeError
from ..._shared.files import read_document, write_document
from ..._shared.model.entry import Mount
from ..._shared.model.flags import to_argv
from ..._shared.model.references import EXTRA_MOUNT, FOLDER_MOUNT, HUB_MOUNT, references
from ..._shared.paths import CACHE
from ..host.gpu import gpu_facts
from . import probe
from .container import ask_container
from .images import Image
from .verdict import Findings

FINDINGS = CACHE / "image-checks"
PROBE_SECONDS = 600
LONGEST_BANNER = 8000
MOUNTED_BY_THE_ROLE = ("/cache", HUB_MOUNT, FOLDER_MOUNT, EXTRA_MOUNT, "/opt/chat_template.jinja")
# With these an entry chooses its GPU or its CUDA, so the CUDA call needs them too.
GPU_VARIABLES = ("CUDA_VISIBLE_DEVICES", "LD_LIBRARY_PATH", "NVIDIA_DISABLE_REQUIRE")

Settings = Mapping[str, Any]


def check_mounts(mounts: Sequence[Mount]) -> None:
    for mount in mounts:
        if not Path(mount.source).exists():
            raise SparkedgeError(f"The entry mounts {mount.source}, which is not on this host.")


def check_image(
    image: Image, vllm_args: Settings, env: Settings, gpu: bool, remember: bool, mounts: Sequence[Mount] = ()
) -> Findings:
    question = _question(vllm_args, env, mounts, gpu)
    # With the GPU attached, an image that needs a newer driver fails here, while the old engine still serves.
    for_gpu = ["--gpus=all", *(f"--env={name}={env[name]}" for name in GPU_VARIABLES if name in env)]
    options = ["--network=none", *(for_gpu if gpu else [])]
    driver = facts.driver if gpu and (facts := gpu_facts()) else ""
    digest = hashlib.sha256(json.dumps([inspect.getsource(probe), question, options, driver]).encode()).hexdigest()
    cached = findings_folder(image.id) / f"{digest}.json"
    with suppress(OSError, SparkedgeError):  # It is only a cache.
        if answer := read_document(cached):
            return Findings(**answer)
    command = ["python3", "-c", inspect.getsource(probe)]
    answer = ask_container(image, "flag-check", command, question, options, PROBE_SECONDS)
    answer["banner"] = answer.pop("output")[:LONGEST_BANNER]
    if remember and "cuda_error" not in answer:  # A reboot may mend that.
        with suppress(PermissionError):  # Without root, each check asks anew.
            write_document(cached, answer, mode=0o600)
    return Findings(**answer)


def findings_folder(image_id: str) -> Path:
    return FINDINGS / image_id.removeprefix("sha256:")


def _question(vllm_args: Settings, env: Settings, mounts: Sequence[Mount], gpu: bool) -> str:
    flags = [to_argv({key: value}) for key, value in sorted(vllm_args.items())]
    variables = {name: str(value) for name, value in env.items() if name.startswith("VLLM_")}
    mounted = (*MOUNTED_BY_THE_ROLE, *(mount.target for mount in mounts))
    files = {
        f"{one.flag} {one.name}".strip(): one.target
        for one in references(vllm_args)
        if not one.repo and not any(map(Path(one.target).is_relative_to, mounted))
    }
    question = {"flags": [words for words in flags if words], "variables": variables, "files": files, "gpu": gpu}
    return json.dumps(question, sort_keys=True)
