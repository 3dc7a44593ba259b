"""What an engine holds beside its KV cache: weights, overhead, and the peak while it loads."""

from __future__ import annotations

import json
import math
from typing import NamedTuple

from .model import Model
from .pool import CPU, DISCRETE, UNIFIED, Pool


class Estimate(NamedTuple):
    low: float
    likely: float
    high: float

    def times(self, factor: float) -> Estimate:
        return Estimate(*(value * factor for value in self))

    def plus(self, other: Estimate) -> Estimate:
        """The sum of two estimates whose errors have nothing to do with each other."""
        likely = self.likely + other.likely
        below = math.hypot(self.likely - self.low, other.likely - other.low)
        above = math.hypot(self.high - self.likely, other.high - other.likely)
        return Estimate(likely - below, likely, likely + above)


# Resident weights over the checkpoint's size in public GB10 logs, which docs/memory.md names.
_WHOLE_MODEL = Estimate(0.98, 1.005, 1.02)
_WITHOUT_TOWERS = Estimate(0.955, 0.975, 1.0)
_PADDED_FOR_MARLIN = Estimate(1.0, 1.085, 1.1)

# Budget less weights less KV cache in the same logs, in GiB, by max_num_batched_tokens.
_OVERHEAD = {4096: Estimate(1.5, 4.8, 11.5), 32768: Estimate(10.0, 13.3, 20.0), 65536: Estimate(12.0, 16.0, 22.0)}
# The engine's own processes. On a GB10 they are part of the overhead, and on a CPU they are all of it.
_PROCESSES = Estimate(1.0, 1.9, 3.0)

# fastsafetensors is reported to run out of memory where the weights exceed four fifths of it.
_STAGING = 1.25


def weights(model: Model, pool: Pool) -> Estimate:
    """GiB on one rank."""
    if pool.kind != CPU and _uses_marlin_mxfp4(model):
        share = _PADDED_FOR_MARLIN
    else:
        share = _WITHOUT_TOWERS if model.flags.get("language_model_only") else _WHOLE_MODEL
    stored = model.config.get("dtype") or model.config.get("torch_dtype")
    widened = 2 if model.flags.get("dtype") in ("float", "float32") and stored != "float32" else 1
    return share.times(_shard_gib(model) * widened * (1.1 if model.drafter == "model" else 1))


def overhead(pool: Pool, batched_tokens: int) -> Estimate:
    """Activations, graphs and the CUDA context, in GiB."""
    if pool.kind == CPU:
        return _PROCESSES
    few, many = (4096, 32768) if batched_tokens <= 32768 else (32768, 65536)
    way = max(0, batched_tokens - few) / (many - few)
    outside = _PROCESSES.likely if pool.kind == DISCRETE else 0
    return Estimate(*(max(0.5, a + (b - a) * way - outside) for a, b in zip(_OVERHEAD[few], _OVERHEAD[many])))


def load_peak(model: Model, pool: Pool) -> tuple[float, str]:
    """The most that loading takes before the KV cache exists, whatever the utilization, and what takes it."""
    if pool.kind != UNIFIED:
        return 0.0, ""
    if _uses_marlin_mxfp4(model):
        return 2 * _shard_gib(model), "repacking its MXFP4 weights for Marlin"
    if _is_nvfp4(model) and not model.since(0, 24):
        return 2 * _shard_gib(model), "repacking its NVFP4 weights, which vLLM does in less memory from 0.24.0"
    if model.flags.get("load_format") == "fastsafetensors":
        return _STAGING * _shard_gib(model), "staging its weights in fastsafetensors"
    return 0.0, ""


def _shard_gib(model: Model) -> float:
    return (model.checkpoint_gib or 0) / model.tensor_parallel / int(model.flags.get("pipeline_parallel_size", 1))


def _quantization(model: Model) -> str:
    return json.dumps([model.flags.get("quantization"), model.config.get("quantization_config")]).lower()


def _is_nvfp4(model: Model) -> bool:
    return any(word in _quantization(model) for word in ("nvfp4", "modelopt_fp4", '"fp4"'))


def _uses_marlin_mxfp4(model: Model) -> bool:
    """Marlin is what a stock image picks on a GB10, which has no kernel of its own for MXFP4."""
    backend = str(model.flags.get("mxfp4_backend") or model.flags.get("moe_backend") or "auto").lower()
    return "mxfp4" in _quantization(model) and backend in ("auto", "marlin")
