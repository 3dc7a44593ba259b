"""An image made ready for one model: at hand, with its mods, pinned by its ID, and in agreement with its flags."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..._shared.coerce import as_text
from ..._shared.errors import SparkedgeError
from ..._shared.model.engines.kind import EngineKind
from ..._shared.model.engines.vllm import VLLM
from ..._shared.model.entry import Mods, Mount
from ..host.gpu import gpu_facts, is_gb10
from ..host.ulimits import ulimit_warnings
from .check import check_image, check_mounts
from .derived import derive_image, find_derived
from .help_check import check_against_help
from .pairs import pair_warnings
from .pull import pull_image
from .verdict import gpu_doubts, gpu_refusal, refusals


def prepare_image(
    image: str,
    vllm_args: Mapping[str, Any],
    env: Mapping[str, Any],
    model_config: Mapping[str, Any] | None,
    gpu: bool,
    update: bool,
    wait: float,
    check_mode: bool,
    mods: Mods | None = None,
    mounts: Sequence[Mount] = (),
    engine: EngineKind = VLLM,
) -> dict[str, Any]:
    pull = pull_image(as_text(image, "image"), update, check_mode, wait)
    if pull.progress:
        return {"changed": pull.changed, "finished": False, "progress": pull.progress, "rejoin": {"update": False}}
    ready, changed = pull.image, pull.changed
    if pull.image and mods:
        ready = find_derived(pull.image, mods)
        if not ready and not check_mode:
            ready, changed = derive_image(pull.image, mods), True
    if ready is None:  # Check mode, and nothing to ask yet.
        return {"changed": True, "finished": True, "id": None, "vllm_version": None, "command": list(engine.program)}
    check_mounts(mounts)
    result = {"id": ready.id, "content": ready.content, "vllm_version": None, "command": ready.command_for(engine)}
    if not engine.is_native:
        warnings = [*check_against_help(ready, engine, vllm_args, gpu), *filter(None, [pull.warning])]
        return {**result, "changed": changed, "finished": True, "warnings": warnings}
    findings = check_image(ready, vllm_args, env, gpu, remember=not check_mode, mounts=mounts)
    result["vllm_version"] = findings.version
    if refused := gpu_refusal(findings):
        raise SparkedgeError("\n".join([f"{ready.reference} cannot use this host's GPU.", *refused]), **result)
    if refused := refusals(findings):
        heading = f"{ready.reference} (vLLM {findings.version}) refuses these settings:"
        raise SparkedgeError("\n".join([heading, *refused]), **result)
    gb10_warnings = pair_warnings(findings.version, findings.flags, model_config or {}, vllm_args)
    warnings = gb10_warnings if gb10_warnings and is_gb10(gpu_facts()) else []
    if gpu:
        warnings += [*gpu_doubts(findings), *ulimit_warnings()]
    if pull.warning:
        warnings.append(pull.warning)
    return {**result, "changed": changed, "finished": True, "warnings": warnings}
