"""Flags that vLLM rejects together, in part only after it has loaded the weights. Follows vllm/config."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from .blocks import GEMMA4_BATCHED_TOKENS, Blocks, batched_tokens, sequences
from .footprint import Estimate
from .model import Model
from .pool import CPU, Pool

BATCH, SEQUENCES = "max_num_batched_tokens", "max_num_seqs"
_BATCH_STEP = 2048
# Some attention backends round a block up, which leaves a few fewer.
_BLOCKS_KEPT = 0.95


class Breach(NamedTuple):
    kind: str
    text: str
    mends: dict[str, Any]  # any one of these flags ends it; the best comes first
    is_likely: bool = True  # if not, it is only worth a derived flag
    is_certain: bool = True


def breaches(model: Model, pool: Pool, length: int, blocks: Blocks | None, kv: Estimate) -> Iterator[Breach]:
    batch, most = batched_tokens(model, pool, length), sequences(model, pool)
    if blocks and blocks.state_mode:
        yield from _state_breaches(model, pool, blocks, kv, batch, most)
    if batch < most:
        text = f"vLLM needs {BATCH} ({batch}) to be at least {SEQUENCES} ({most})."
        yield Breach("sequences", text, {BATCH: _batch_of(most), SEQUENCES: batch})
    if model.flags.get("enable_chunked_prefill") is False and batch < length:
        text = f"without chunked prefill, vLLM needs {BATCH} ({batch}) to be at least max_model_len ({length})."
        yield Breach("prefill", text, {BATCH: length})
    if model.family == "gemma4" and model.takes_pictures and batch < GEMMA4_BATCHED_TOKENS:
        text = f"vLLM needs {BATCH} ({batch}) to hold one whole video of {GEMMA4_BATCHED_TOKENS} tokens."
        is_certain = "limit_mm_per_prompt" not in model.flags
        yield Breach("media", text, {BATCH: _batch_of(GEMMA4_BATCHED_TOKENS)}, is_certain, is_certain)
    slots = _draft_slots(model)
    if batch <= slots * most:
        text = f"its draft takes {slots} tokens of each batch for each of {most} sequences, and {BATCH} is {batch}."
        fewer = batch // 2 // slots  # half of each batch is left for prompts
        mends = {SEQUENCES: fewer} if fewer >= (model.concurrency or 1) else {}
        mends[BATCH] = _batch_of(slots * most + _BATCH_STEP)
        yield Breach("draft", text, mends, is_certain=model.version is not None)


def _state_breaches(model: Model, pool: Pool, blocks: Blocks, kv: Estimate, batch: int, most: int) -> Iterator[Breach]:
    if blocks.state_mode == "align":
        cause = "with prefix caching on its recurrent layers, vLLM needs"
        if model.flags.get("enable_chunked_prefill") is False:
            yield Breach("chunks", f"{cause} chunked prefill.", {"enable_chunked_prefill": True})
        for flag, value in ((BATCH, batch), ("long_prefill_token_threshold", _prefill_threshold(model))):
            if 0 < value < blocks.tokens and not model.since(0, 27):
                text = f"{cause} {flag} ({value}) to be at least one block of {blocks.tokens} tokens."
                yield Breach(flag, text, {flag: _batch_of(blocks.tokens)}, is_certain=model.version is not None)

    fewest, likely, largest = (blocks.count_in(gib) for gib in kv)
    usable = max(1, likely // blocks.groups)  # even the shortest request takes a block of each group
    if _has_full_graphs(model, pool) and max(fewest * _BLOCKS_KEPT, usable) < most and likely >= blocks.per_request:
        text = f"vLLM needs a cache block for each sequence, and {SEQUENCES} is {most} beside {likely} blocks."
        # With speculative decoding, some attention backends give up full graphs by themselves.
        is_certain = largest < most and model.version is not None and not model.speculation
        yield Breach("states", text, {SEQUENCES: usable}, likely < most, is_certain)


def _has_full_graphs(model: Model, pool: Pool) -> bool:
    """Whether vLLM captures whole decoding steps, and checks the cache for them. 0.19 did not check."""
    if pool.kind == CPU or model.flags.get("enforce_eager") or not model.generates or not model.since(0, 20):
        return False
    compilation = model.flags.get("compilation_config")
    mode = compilation.get("cudagraph_mode") if isinstance(compilation, dict) else None
    if mode is None:
        return str(model.flags.get("optimization_level")) not in ("0", "1")
    return "FULL" in str(mode).upper() or mode == 2


def _draft_slots(model: Model) -> int:
    """The tokens that a draft sets aside for each sequence. From 0.28 it sets none aside."""
    if model.since(0, 28) or not model.speculation:
        return 0
    return (model.speculative_tokens - 1) * model.drafts_in_parallel + (model.draft_method == "draft_model")


def _prefill_threshold(model: Model) -> int:
    return int(model.flags.get("long_prefill_token_threshold", 0))


def _batch_of(tokens: int) -> int:
    return math.ceil(tokens / _BATCH_STEP) * _BATCH_STEP
