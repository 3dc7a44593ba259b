"""How vLLM cuts the KV cache into blocks, and how many one request takes. Follows vllm/v1/core/kv_cache_utils.py."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass

from .._meminfo import GIB
from .layers import FULL, MAMBA, SLIDING, Layer
from .model import Model
from .pool import CPU, DISCRETE, Pool

# Gemma 4 must see a whole video in one step, and vLLM raises its default to suit.
_GEMMA4_BATCHED_TOKENS = 2496


@dataclass(frozen=True)
class Blocks:
    block_bytes: int
    per_request: int

    @property
    def request_gib(self) -> float:
        return self.per_request * self.block_bytes / GIB

    def bytes_for(self, requests: int) -> int:
        """The cache for so many requests, and the one block that vLLM never hands out."""
        return (requests * self.per_request + 1) * self.block_bytes

    def requests_in(self, kv_gib: float) -> float:
        return int(kv_gib * GIB) // self.block_bytes / self.per_request


def batched_tokens(model: Model, pool: Pool, length: int) -> int:
    """max_num_batched_tokens, or vLLM's default. A GB10 gets the small one, since NVML cannot size its memory."""
    if "max_num_batched_tokens" in model.flags:
        return int(model.flags["max_num_batched_tokens"])
    vram_gib = pool.total_gib if pool.kind == DISCRETE else 0
    default = 16384 if vram_gib >= 160 else 8192 if vram_gib >= 70 else 2048
    if model.family == "gemma4" and model.since(0, 22) and not model.flags.get("language_model_only"):
        default = max(default, _GEMMA4_BATCHED_TOKENS)
    return default if model.flags.get("enable_chunked_prefill", True) else max(default, length)


def lay_out(layers: Counter[Layer], model: Model, pool: Pool, length: int) -> Blocks:
    """The blocks of a model that has a KV cache, for requests of `length` tokens."""
    mode = _state_mode(layers, model)
    block_size = _block_size(layers, model, pool, mode)
    if all(layer.kind == FULL for layer in layers):  # one group, even where the layers differ in size
        token_bytes = sum(layer.token_bytes * count for layer, count in layers.items())
        own_tokens = length / model.flags.get("decode_context_parallel_size", 1)
        return Blocks(block_size * token_bytes, math.ceil(own_tokens / block_size))

    page = max(max(block_size * layer.token_bytes, layer.state_bytes) for layer in layers)
    fewest, most = min(layers.values()), max(layers.values())
    group_size = most if most < 1.5 * fewest else fewest
    in_flight = batched_tokens(model, pool, length) * (2 if _overlaps_batches(model) else 1)

    def pages(layer: Layer) -> int:
        if layer.state_bytes and mode == "all":
            return math.ceil(length / block_size) + model.speculative_tokens
        if layer.state_bytes:
            checkpoint = mode == "align" and layer.kind == MAMBA and model.since(0, 32)
            return (2 if mode == "align" else 1) + model.speculative_tokens + checkpoint
        # A smaller layer gets a longer block where that fills the page exactly, and is padded otherwise.
        tokens = block_size if page % (block_size * layer.token_bytes) else page // layer.token_bytes
        if layer.kind == SLIDING:
            return math.ceil(min(layer.window - 1 + in_flight, length) / tokens) + 1
        return math.ceil(length / tokens)

    return Blocks(page * group_size, sum(math.ceil(n / group_size) * pages(layer) for layer, n in layers.items()))


def _overlaps_batches(model: Model) -> bool:
    """From 0.26 the window also holds the batch that asynchronous scheduling, on by default, has under way."""
    return model.since(0, 26) and bool(model.flags.get("async_scheduling", model.generates))


def _state_mode(layers: Counter[Layer], model: Model) -> str:
    """vLLM's mamba_cache_mode: which of a request's recurrent states the prefix cache keeps."""
    if not model.flags.get("enable_prefix_caching", model.since(0, 28)):
        return "none"
    can_keep_all = any(layer.kind == MAMBA for layer in layers)
    asked = model.flags.get("mamba_cache_mode", "none")
    by_default = not model.since(0, 28) and (model.since(0, 26) or not model.speculation)
    return "all" if can_keep_all and (asked == "all" or (asked == "none" and by_default)) else "align"


def _block_size(layers: Counter[Layer], model: Model, pool: Pool, mode: str) -> int:
    """Tokens in a block. Beside recurrent layers it grows until a page of attention holds one state."""
    step = int(model.flags.get("block_size", 128 if pool.kind == CPU else 16))
    state = max(layer.state_bytes for layer in layers)
    token_bytes = max(layer.token_bytes for layer in layers)
    if not state or not token_bytes:
        return step
    if mode == "all":
        step = math.lcm(step, model.config.get("chunk_size", 128))
    return step * math.ceil(state / (step * token_bytes))
