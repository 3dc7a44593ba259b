"""The KV cache that one request of a model takes."""

from __future__ import annotations

from .blocks import Blocks, lay_out
from .deepseek_v4 import lay_out_compressed
from .drafts import draft_layers
from .guess import REQUEST, Guess
from .layers import count_layers
from .model import Model
from .pool import Pool


def request_blocks(model: Model, pool: Pool, length: int, guesses: list[Guess]) -> Blocks | None:
    """None for an encoder, which has no KV cache. Whatever is counted high for want of knowledge joins `guesses`."""
    if model.flags.get("pipeline_parallel_size", 1) > 1:
        text = "the split of the pipeline is unknown, so each rank is counted high, with every layer's KV cache"
        guesses.append(Guess(REQUEST, text))
    drafts = draft_layers(model, guesses)
    if model.is_compressed:
        layouts = [lay_out_compressed(draft, model, pool, length, guesses) for draft in drafts]
    else:
        layers = count_layers(model, guesses)
        layouts = [lay_out(layers + draft, model, pool, length) for draft in drafts if layers]
    return max(layouts, key=lambda blocks: blocks.request_gib, default=None)
