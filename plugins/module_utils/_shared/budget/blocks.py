"""How vLLM cuts the KV cache into blocks, and how many one request takes. Follows vllm/v1/core/kv_cache_utils.py."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass

from ..meminfo import GIB
from .layers import FULL, MAMBA, RING, SLIDING, Layer
from .model import Model
from .pool import CPU, DISCRETE, Pool

# Gemma 4 must see a whole video in one step, and vLLM raises its default to suit.
GEMMA4_BATCHED_TOKENS = 2496


@dataclass(frozen=True)
class Blocks:
    block_bytes: int
    per_request: int
    tokens: int  # in one block
    groups: int = 1  # of layers; each takes blocks of its own
    state_mode: str | None = None  # None where no layer is recurrent
    least: int = 0  # what vLLM asks for one request, where that is more than it reports

    @property
    def request_gib(self) -> float:
        return self.per_request * self.block_bytes / GIB

    def needed_for(self, requests: int) -> int:
        return max(self.least, requests * self.per_request)

    def bytes_for(self, requests: int) -> int:
        """The cache for so many requests, and the one block that vLLM never hands out."""
        return (self.needed_for(requests) + 1) * self.block_bytes

    def count_in(self, kv_gib: float) -> int:
        return int(kv_gib * GIB) // self.block_bytes

    def requests_in(self, kv_gib: float) -> float:
        return self.count_in(kv_gib) / self.per_request


def sequences(model: Model, pool: Pool) -> int:
    """max_num_seqs, or vLLM's default."""
    default = 128 if pool.kind == CPU else 1024 if _vram_gib(pool) >= 70 else 256
    default = min(default * _throughput_factor(model), model.flags.get("max_num_batched_tokens", math.inf))
    return int(model.flags.get("max_num_seqs", default))


def batched_tokens(model: Model, pool: Pool, length: int) -> int:
    """max_num_batched_tokens, or vLLM's default."""
    if "max_num_batched_tokens" in model.flags:
        return int(model.flags["max_num_batched_tokens"])
    default = (16384 if _vram_gib(pool) >= 160 else 8192 if _vram_gib(pool) >= 70 else 2048) * _throughput_factor(model)
    if model.family == "gemma4" and model.since(0, 22) and not model.flags.get("language_model_only"):
        default = max(default, GEMMA4_BATCHED_TOKENS)
    if not model.flags.get("enable_chunked_prefill", True):
        default = max(default, length)
    return min(default, sequences(model, pool) * length)


def tokens_in_flight(model: Model, pool: Pool, length: int) -> int:
    """What a window holds beyond its size: a batch, and from 0.26 a second one under asynchronous scheduling."""
    overlaps = model.since(0, 26) and model.flags.get("async_scheduling", model.generates)
    return batched_tokens(model, pool, length) * (2 if overlaps else 1)


def lay_out(layers: Counter[Layer], model: Model, pool: Pool, length: int) -> Blocks:
    """The blocks of a model that has a KV cache, for requests of `length` tokens."""
    mode = _state_mode(layers, model)
    block_size = _block_size(layers, model, pool, mode)
    full_bytes = block_size * sum(
        (one.token_bytes + one.index_bytes) * layers[one] for one in layers if one.kind == FULL
    )
    if all(layer.kind == FULL for layer in layers):  # one group, even where the layers differ in size
        own_tokens = length / model.flags.get("decode_context_parallel_size", 1)
        heard = math.ceil(_heard_tokens(model, pool, length) / block_size)
        return Blocks(full_bytes, math.ceil(own_tokens / block_size) + heard, block_size)

    # In a packed block every page keeps its own size, and a state is padded to that of the model's own attention.
    is_packed = model.is_packed and full_bytes
    sized = [next(layer for layer in layers if layer.kind == FULL)] if is_packed else layers
    page = max(max(block_size * layer.token_bytes, layer.state_bytes) for layer in sized)
    in_flight = tokens_in_flight(model, pool, length)

    def pages(layer: Layer) -> int:
        if layer.kind == RING:
            return 1
        if layer.state_bytes and mode == "all":
            return math.ceil(length / block_size) + model.speculative_tokens
        if layer.state_bytes:
            checkpoint = model.since(0, 32 if layer.kind == MAMBA or model.has_latent_cache else 33)
            return (2 + checkpoint if mode == "align" else 1) + model.speculative_tokens
        # A smaller layer gets a longer block where that fills the page exactly, and is padded otherwise.
        tokens = block_size if page % (block_size * layer.token_bytes) else page // layer.token_bytes
        if layer.kind == SLIDING:
            return math.ceil(min(layer.window - 1 + in_flight, length) / tokens) + 1
        return math.ceil(length / tokens)

    if is_packed:  # one group holds all full attention and sets the block's size; the others fill such blocks
        block_bytes = full_bytes
        groups = {layer: math.ceil(n / (full_bytes // page)) for layer, n in layers.items() if layer.kind != FULL}
        groups.update(dict.fromkeys(sized, 1))
    else:
        group_size = _group_size(layers, model)
        block_bytes = page * group_size
        groups = {layer: math.ceil(count / group_size) for layer, count in layers.items()}
    per_request = sum(count * pages(layer) for layer, count in groups.items())
    is_recurrent = any(layer.state_bytes for layer in layers)
    return Blocks(block_bytes, per_request, block_size, sum(groups.values()), mode if is_recurrent else None)


def _heard_tokens(model: Model, pool: Pool, length: int) -> int:
    """Whisper's decoder also keeps the encoder's output, in blocks of its own. vLLM counts a whole batch for that."""
    if model.family != "whisper":
        return 0
    return max(int(model.config["max_source_positions"]), batched_tokens(model, pool, length))


def _vram_gib(pool: Pool) -> float:
    """The size by which vLLM picks its defaults. A GB10 gets those of a small GPU."""
    return pool.total_gib if pool.kind == DISCRETE else 0


def _throughput_factor(model: Model) -> int:
    return 2 if model.flags.get("performance_mode") == "throughput" else 1


def _group_size(layers: Counter[Layer], model: Model) -> int:
    counts = [count for layer, count in layers.items() if not (layer.is_draft and model.since(0, 35))]
    return max(counts) if max(counts) < 1.5 * min(counts) else min(counts)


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
    token_bytes = next((layer.token_bytes for layer in layers if layer.token_bytes), 0)  # the model's, not a draft's
    if not state or not token_bytes:
        return step
    if model.has_latent_cache:
        step = max(step, 128)
    if mode == "all":
        step = math.lcm(step, model.config.get("chunk_size", 128))
    return step * math.ceil(state / (step * token_bytes))
