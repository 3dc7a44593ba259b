"""Pairs of quantization and image that have failed on a GB10. They are other people's reports, so they only warn."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from ..._shared.model.version import parse_version


@dataclass(frozen=True)
class BadPair:
    quantization: str
    warning: str
    # Either of these clears the pair: the image has this flag, or is of this version or later.
    patched_flag: str | None = None
    fixed_in: tuple[int, int] | None = None


BAD_PAIRS = (
    BadPair(
        "mxfp4",
        "MXFP4 weights on a stock image have hung a GB10, or used up its memory, at the first request: the chip "
        "runs them through software kernels. Prefer an FP8 model, or the patched image of eugr/spark-vllm-docker.",
        patched_flag="--mxfp4-layers",
    ),
    BadPair(
        "nvfp4",
        "Before vLLM 0.24.0, repacking NVFP4 weights can take twice the checkpoint's size during the start "
        "(vllm-project/vllm#45179). Prefer a newer image.",
        fixed_in=(0, 24),
    ),
)


def pair_warnings(
    version: str, flags: Collection[str], model_config: Mapping[str, Any], vllm_args: Mapping[str, Any]
) -> list[str]:
    declared = model_config.get("quantization_config") or {}
    quantization = f"{vllm_args.get('quantization')} {declared.get('quant_method')} {declared.get('quant_algo')}"
    quantization = f"{quantization} {declared.get('format')}".lower().replace("modelopt_fp4", "nvfp4")
    minor = parse_version(version)
    return [
        pair.warning
        for pair in BAD_PAIRS
        if pair.quantization in quantization
        and pair.patched_flag not in flags
        and not (pair.fixed_in and (minor is None or minor >= pair.fixed_in))
    ]
