"""An image made ready for one model: at hand, pinned by its ID, and in agreement with the model's flags."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._coerce import as_text
from .check import check_image
from .pull import pull_image


def prepare_image(
    image: str,
    vllm_args: Mapping[str, Any],
    env: Mapping[str, Any],
    model_config: Mapping[str, Any] | None,
    gpu: bool,
    update: bool,
    wait: float,
    check_mode: bool,
) -> dict[str, Any]:
    pull = pull_image(as_text(image, "image"), update, check_mode, wait)
    if pull.progress:
        return {"changed": pull.changed, "finished": False, "progress": pull.progress, "rejoin": {"update": False}}
    if pull.image is None:  # Check mode, and nothing to ask yet.
        return {"changed": True, "finished": True, "id": None, "vllm_version": None, "command": ["vllm", "serve"]}
    result = check_image(pull.image, vllm_args, env, model_config, gpu, remember=not check_mode)
    warnings = [*result["warnings"], *filter(None, [pull.warning])]
    return {**result, "changed": pull.changed, "finished": True, "warnings": warnings}
