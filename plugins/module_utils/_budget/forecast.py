"""One model's memory. It depends on the pool's size alone, so the flags derived here stay the same from run to run."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from .._meminfo import GIB
from .._settings.flags import AUTO
from .blocks import Blocks, batched_tokens, lay_out
from .footprint import Estimate, overhead, weights
from .layers import Layer, count_layers
from .model import Model
from .pool import CPU, Pool

_FALLBACK_LENGTH = 2048
_DEFAULT_SEQUENCES = 256
_NEWEST_KNOWN = (0, 35)


@dataclass(frozen=True)
class Forecast:
    model: Model
    flags: dict[str, Any]  # the model's own, with the utilization and any derived KV size
    length: int
    blocks: Blocks | None  # None for an encoder, which has no KV cache
    weights_gib: float
    overhead_gib: float
    kv: Estimate
    pinned: bool
    claim_gib: float  # utilization x total, which vLLM wants available when it starts
    notes: list[str]

    @property
    def use_gib(self) -> float:
        """What the engine holds once it serves."""
        needed = self.weights_gib + self.overhead_gib + self.kv.likely
        return needed if self.pinned else self.claim_gib

    @property
    def budget_gib(self) -> float:
        return max(self.claim_gib, self.use_gib)

    @property
    def request_gib(self) -> float:
        return self.blocks.request_gib if self.blocks else 0.0

    @property
    def max_concurrency(self) -> float:
        if self.blocks is None:
            return float(self.flags.get("max_num_seqs", _DEFAULT_SEQUENCES))
        return self.blocks.requests_in(self.kv.likely)

    @property
    def holds_one_request(self) -> bool:
        if self.blocks is None:
            return self.pinned or self.claim_gib >= self.weights_gib + self.overhead_gib
        return self.kv.likely * GIB >= self.blocks.bytes_for(1) - (
            0 if self.model.since(0, 35) else self.blocks.block_bytes
        )

    @property
    def is_tight(self) -> bool:
        """Whether one request would not fit if the overhead came out at its highest."""
        return self.kv.low < self.request_gib


def forecast(model: Model, pool: Pool) -> Forecast:
    notes: list[str] = []
    layers = count_layers(model, notes)
    if model.flags.get("pipeline_parallel_size", 1) > 1:
        notes.append("the split of the pipeline is unknown, so each rank is counted high, with every layer's KV cache")
    asked = model.flags.get("max_model_len", AUTO)
    length = (model.longest_context or _FALLBACK_LENGTH) if asked == AUTO else asked
    result = _at_length(model, pool, layers, length, notes)
    if model.flags.get("max_model_len") == AUTO:  # vLLM shortens the context until one request fits
        while not result.holds_one_request and result.length > 256:
            result = _at_length(model, pool, layers, result.length * 63 // 64, notes)
    return result


def _at_length(model: Model, pool: Pool, layers: Counter[Layer], length: int, notes: list[str]) -> Forecast:
    flags = dict(model.flags)
    blocks = lay_out(layers, model, pool, length) if layers else None
    resident, working = weights(model, pool), overhead(pool, batched_tokens(model, pool, length))
    fixed = resident.plus(working)

    if model.concurrency and blocks:
        # Where the version is unknown, the cache must do for the old arithmetic and the new.
        newest = lay_out(layers, replace(model, version=model.version or _NEWEST_KNOWN), pool, length)
        flags.setdefault("kv_cache_memory_bytes", max(b.bytes_for(model.concurrency) for b in (blocks, newest)))
    pinned_gib = _pinned_gib(flags, model, pool, blocks)
    if pinned_gib is not None or model.concurrency:
        needed = (fixed.likely + (pinned_gib or 0)) / pool.total_gib
        flags.setdefault("gpu_memory_utilization", min(1.0, math.ceil(needed * 100) / 100))
    claim = pool.total_gib * flags.setdefault("gpu_memory_utilization", default_utilization(model))

    if blocks is None:
        kv = Estimate(0.0, 0.0, 0.0)
    elif pinned_gib is None:
        kv = Estimate(*(max(0.0, claim - taken) for taken in reversed(fixed)))
    else:
        kv = Estimate(pinned_gib, pinned_gib, pinned_gib)
    return Forecast(
        model, flags, length, blocks, resident.likely, working.likely, kv, pinned_gib is not None, claim, notes
    )


def default_utilization(model: Model) -> float:
    return 1.0 if model.since(0, 34) else 0.92 if model.since(0, 20) else 0.9


def _pinned_gib(flags: dict[str, Any], model: Model, pool: Pool, blocks: Blocks | None) -> float | None:
    if blocks and "num_gpu_blocks_override" in flags:
        return int(flags["num_gpu_blocks_override"]) * blocks.block_bytes / GIB
    if pool.kind == CPU and model.env.get("VLLM_CPU_KVCACHE_SPACE", "").isdigit():
        return float(model.env["VLLM_CPU_KVCACHE_SPACE"])
    return flags["kv_cache_memory_bytes"] / GIB if "kv_cache_memory_bytes" in flags else None
