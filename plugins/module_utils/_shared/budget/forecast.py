"""One model's memory.

The flags derived here depend on the model, the pool's size and the reserve alone, so they are the same in each run.
A measure corrects the figures afterwards, and never a flag.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

from ..meminfo import GIB
from ..model.flags import AUTO, SIZING_FLAGS
from .blocks import Blocks, batched_tokens, sequences
from .declared import outgrown_gib
from .fairness import fair_share
from .footprint import Estimate, offloaded_gib, overhead, weights
from .guess import OVERHEAD, REQUEST, VERSION, WEIGHTS, Guess
from .limits import Breach, breaches
from .measured import Measured
from .model import NEWEST_KNOWN, Model
from .pool import CPU, UNIFIED, Pool
from .request import request_blocks

MEASURED, COMPUTED, GUESSED, DECLARED = "measured", "computed", "guessed", "declared"

_FALLBACK_LENGTH = 2048
# vLLM's log has two decimals, so a measure this near to the arithmetic confirms it.
_ROUNDING = 0.02


@dataclass(frozen=True)
class Forecast:
    model: Model
    flags: dict[str, Any]  # the model's own, and those derived here
    length: int
    blocks: Blocks | None  # None for an encoder, which has no KV cache
    weights: Estimate
    overhead: Estimate
    pinned_gib: float | None
    claim_gib: float  # utilization x total, which vLLM wants available when it starts
    offloaded_gib: float  # KV cache beside the claim, from the same pool
    sequences: int
    guesses: tuple[Guess, ...]
    headroom_gib: float = 0.0  # what its ceiling leaves of the whole pool
    is_capped: bool = False  # whether the cache was cut short of `concurrency`, to keep the reserve
    breaches: tuple[Breach, ...] = ()
    measured_figures: tuple[str, ...] = ()
    start: Measured | None = None  # an earlier start with these very flags

    @property
    def pinned(self) -> bool:
        return self.pinned_gib is not None

    @property
    def kv(self) -> Estimate:
        if self.blocks is None or self.pinned_gib is not None:
            return Estimate.exactly((self.blocks and self.pinned_gib) or 0.0)
        return Estimate(*(max(0.0, self.claim_gib - taken) for taken in reversed(self.weights.plus(self.overhead))))

    @property
    def use_gib(self) -> float:
        """What the engine holds once it serves."""
        needed = self.weights.likely + self.overhead.likely + self.kv.likely
        return (needed if self.pinned else self.claim_gib) + self.offloaded_gib

    @property
    def budget_gib(self) -> float:
        return max(self.claim_gib + self.offloaded_gib, self.use_gib)

    @property
    def firm_gib(self) -> float:
        """The budget without a cache that a guess has sized, and without an offloaded one, which may never fill."""
        is_guessed = self.model.concurrency and any(guess.about != VERSION for guess in self.guesses)
        is_derived = not self.model.flags.keys() & {*SIZING_FLAGS}
        return self.weights.low if is_guessed and is_derived else self.budget_gib - self.offloaded_gib

    @property
    def request_gib(self) -> float:
        return self.blocks.request_gib if self.blocks else 0.0

    @property
    def max_concurrency(self) -> float:
        if self.start and self.start.max_concurrency:
            return self.start.max_concurrency
        return self.blocks.requests_in(self.kv.likely) if self.blocks else float(self.sequences)

    @property
    def basis(self) -> str:
        if not self.model.engine.is_native:
            return MEASURED if self.measured_figures else DECLARED
        return GUESSED if self.guesses else MEASURED if self.measured_figures else COMPUTED

    @property
    def holds_one_request(self) -> bool:
        if self.blocks is None:
            return self.pinned or self.claim_gib >= self.weights.likely + self.overhead.likely
        return self.is_enough(self.kv.likely)

    @property
    def is_tight(self) -> bool:
        """Whether one request would not fit if the overhead came out at its highest."""
        return self.start is None and self.kv.low < self.request_gib

    def is_enough(self, kv_gib: float) -> bool:
        """Whether vLLM starts with such a cache. From 0.35 it counts the block that it never hands out."""
        return self.blocks is None or self.blocks.count_in(kv_gib) >= self.blocks.needed_for(1) + self.model.since(
            0, 35
        )


def forecast(model: Model, pool: Pool) -> Forecast:
    if not model.engine.is_native:
        return _declared(model, pool)
    asked = model.flags.get("max_model_len", AUTO)
    length = (model.longest_context or _FALLBACK_LENGTH) if asked == AUTO else asked
    result = _within_limits(model, pool, length)
    if model.flags.get("max_model_len") == AUTO and not result.holds_one_request:
        result = _longest_that_fits(model, pool, length)
    return _corrected(result, model.measured, pool) if model.measured else result


def default_utilization(model: Model) -> float:
    return 1.0 if model.since(0, 34) else 0.92 if model.since(0, 20) else 0.9


def _declared(model: Model, pool: Pool) -> Forecast:
    flags = model.engine.sized(model.flags, (model.memory_gib or 0.0) / pool.total_gib)
    start = model.measured if model.measured and model.measured.is_same_start(flags) else None
    outgrown = outgrown_gib(model, pool) if start else None
    whole_gib = outgrown or model.memory_gib or 0.0
    weights_gib = min(whole_gib, (model.checkpoint_gib or 0.0) + (model.draft_gib or 0.0))
    return Forecast(
        model=replace(model, measured=start),
        flags=flags,
        length=model.engine.context(flags),
        blocks=None,
        weights=Estimate.exactly(weights_gib),
        overhead=Estimate.exactly(whole_gib - weights_gib),
        pinned_gib=0.0,
        claim_gib=whole_gib,
        offloaded_gib=0.0,
        sequences=0,
        guesses=(),
        measured_figures=("peak",) if start and start.taken_gib is not None else (),
        start=start,
    )


def _longest_that_fits(model: Model, pool: Pool, length: int) -> Forecast:
    """With `auto`, vLLM shortens the context until one request fits."""
    lengths = [length]
    while lengths[-1] > 256:
        lengths.append(lengths[-1] * 63 // 64)
    while len(lengths) > 1:
        half = len(lengths) // 2
        fits = _within_limits(model, pool, lengths[half - 1]).holds_one_request
        lengths = lengths[:half] if fits else lengths[half:]
    return _within_limits(model, pool, lengths[0])


def _within_limits(model: Model, pool: Pool, length: int) -> Forecast:
    """Sets each flag that the user left out and whose default vLLM would reject, or is unfair.

    The loop ends, since a mend only ever lowers the sequences or raises the batch.
    """
    mended = model
    while True:
        result = _sized(mended, pool, length)
        found = list(breaches(mended, pool, length, result.blocks, result.kv))
        mends = [{flag: value} for one in found for flag, value in one.mends.items() if flag not in model.flags]
        if not mends:
            is_block_known = all(guess.about != REQUEST for guess in result.guesses)
            fair = fair_share(mended, result.blocks, batched_tokens(mended, pool, length), length, is_block_known)
            likely = tuple(one for one in found if one.is_likely)
            return replace(result, model=model, flags={**result.flags, **fair}, breaches=likely)
        mended = replace(mended, flags={**mended.flags, **mends[0]})


def _sized(model: Model, pool: Pool, length: int) -> Forecast:
    flags = dict(model.flags)
    guesses: list[Guess] = []
    blocks = request_blocks(model, pool, length, guesses)
    resident = weights(model, pool, guesses)
    working = overhead(model, pool, batched_tokens(model, pool, length), guesses)
    fixed_gib, offloaded = resident.likely + working.likely, offloaded_gib(model, pool)

    newest = blocks if model.version else request_blocks(replace(model, version=NEWEST_KNOWN), pool, length, [])
    is_capped = False
    if model.concurrency and blocks and newest and "kv_cache_memory_bytes" not in flags:
        # Where the version is unknown, the cache must do for the old arithmetic and the new.
        wanted = max(layout.bytes_for(model.concurrency) for layout in (blocks, newest))
        # A guess errs high, and must not be the cause of a refusal: it gets no more than the reserve leaves.
        share = math.floor((1 - (pool.reserve_gib + offloaded) / pool.total_gib) * 100) / 100
        room = int((share * pool.total_gib - fixed_gib) * GIB)
        is_capped = 0 < room < wanted and any(guess.about == REQUEST for guess in guesses)
        flags["kv_cache_memory_bytes"] = room if is_capped else wanted
    if newest != blocks:
        assumed = ".".join(map(str, model.assumed_version))
        guesses.append(Guess(VERSION, f"its version of vLLM is unknown, and taken to be {assumed}"))

    pinned_gib = _pinned_gib(flags, model, pool, blocks)
    if pinned_gib is not None or model.concurrency:
        needed = (fixed_gib + (pinned_gib or 0)) / pool.total_gib
        flags.setdefault("gpu_memory_utilization", min(1.0, math.ceil(needed * 100) / 100))
    return Forecast(
        model=model,
        flags=flags,
        length=length,
        blocks=blocks,
        weights=resident,
        overhead=working,
        pinned_gib=pinned_gib,
        claim_gib=pool.total_gib * flags.setdefault("gpu_memory_utilization", default_utilization(model)),
        offloaded_gib=offloaded,
        sequences=sequences(model, pool),
        guesses=tuple(dict.fromkeys(guesses)),
        headroom_gib=pool.total_gib * (1 - (model.max_utilization or 1)) if pool.kind == UNIFIED else 0.0,
        is_capped=is_capped,
    )


def _pinned_gib(flags: dict[str, Any], model: Model, pool: Pool, blocks: Blocks | None) -> float | None:
    if blocks and "num_gpu_blocks_override" in flags:
        return int(flags["num_gpu_blocks_override"]) * blocks.block_bytes / GIB
    if pool.kind == CPU and model.env.get("VLLM_CPU_KVCACHE_SPACE", "").isdigit():
        return float(model.env["VLLM_CPU_KVCACHE_SPACE"])
    return flags["kv_cache_memory_bytes"] / GIB if "kv_cache_memory_bytes" in flags else None


def _corrected(one: Forecast, measured: Measured, pool: Pool) -> Forecast:
    """The forecast with each figure of an earlier start that holds under today's flags."""

    def learnt(figure: str, *settled: str, **changes: Any) -> Forecast:
        guesses = tuple(guess for guess in one.guesses if guess.about not in settled)
        return replace(one, guesses=guesses, measured_figures=(*one.measured_figures, figure), **changes)

    if measured.weights_gib and measured.has_same_weights(one.flags):
        one = learnt(WEIGHTS, WEIGHTS, weights=Estimate.exactly(measured.weights_gib))
    if not measured.is_same_but_for_size(one.flags):
        return one
    if one.blocks and measured.request_gib:
        error = measured.request_gib / one.request_gib
        scaled = replace(one.blocks, block_bytes=max(1, int(one.blocks.block_bytes * error)))
        one = learnt(REQUEST, REQUEST, VERSION, blocks=one.blocks if abs(error - 1) <= _ROUNDING else scaled)
    then = measured.taken_with(one.flags).vllm_args or {}
    was_pinned = _pinned_gib(then, one.model, pool, one.blocks) is not None
    if one.blocks and measured.kv_gib and not was_pinned:  # what the weights and the cache left of the claim
        claimed = pool.total_gib * then.get("gpu_memory_utilization", default_utilization(one.model))
        rest = Estimate.exactly(claimed - one.weights.likely - measured.kv_gib)
        one = learnt("KV cache", WEIGHTS, OVERHEAD, weights=Estimate.exactly(one.weights.likely), overhead=rest)
    if measured.is_same_start(one.flags) and measured != Measured():
        one = replace(one, start=measured)
        if measured.lowest_available_gib is not None:
            one = learnt("peak", OVERHEAD)
    return one
