"""A cap on the share of each step that one prompt gets. With none, vLLM admits nobody until a long prompt is read."""

from __future__ import annotations

from .blocks import GEMMA4_BATCHED_TOKENS, Blocks
from .model import Model

THRESHOLD = "long_prefill_token_threshold"
LEAST_TOKENS = 512  # Below that, a step's time goes into reading the weights.


def fair_share(model: Model, blocks: Blocks | None, batch: int, length: int, is_block_known: bool) -> dict[str, int]:
    """The flag to add, where the entry leaves it open and a prompt can take more than one step."""
    is_chunked = model.flags.get("enable_chunked_prefill", True) and not model.flags.get("disable_chunked_mm_input")
    if THRESHOLD in model.flags or not (blocks and model.generates and is_chunked) or length <= batch:
        return {}
    # From 0.32 a request that is alone is not capped, so a tighter cap costs it nothing.
    tokens = max(batch // (4 if model.since(0, 32) else 2), LEAST_TOKENS)
    if model.family == "gemma4" and model.takes_pictures:
        tokens = max(tokens, GEMMA4_BATCHED_TOKENS)
    if blocks.state_mode == "align":
        if not is_block_known:
            return {}  # A cap under one block is refused, or spoils the prefix cache.
        # vLLM cuts each chunk down to whole blocks. The half is for a backend that rounds a block up.
        tokens = max(1, round(tokens / blocks.tokens)) * blocks.tokens + blocks.tokens // 2
    return {THRESHOLD: tokens} if tokens < batch else {}
