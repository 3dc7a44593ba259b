"""DeepSeek V4's cache: compressed attention, beside windows of raw tokens. Follows vllm/models/deepseek_v4."""

from __future__ import annotations

import math
from collections import Counter
from typing import NamedTuple

from .blocks import Blocks, tokens_in_flight
from .guess import REQUEST, Guess
from .layers import Layer
from .model import Model
from .pool import UNIFIED, Pool

_BLOCK_TOKENS = 256
_FP8_ROW_BYTES = 584
_ALIGNMENT = 576
_DSPARK_LAYERS = 3


class _Window(NamedTuple):
    layers: int
    tokens: int
    block_tokens: int
    page_bytes: int


def lay_out_compressed(draft: Counter[Layer], model: Model, pool: Pool, length: int, guesses: list[Guess]) -> Blocks:
    config = model.config
    ratios = Counter(config["compress_ratios"][: config["num_hidden_layers"]])
    dtype = str(model.flags.get("kv_cache_dtype", "auto"))
    if not dtype.startswith(("auto", "fp8", "bfloat16")):
        guesses.append(Guess(REQUEST, f"unknown kv_cache_dtype '{dtype}' is counted high, as fp8"))
    row = 2 * config["head_dim"] if dtype == "bfloat16" else _FP8_ROW_BYTES
    index_row = config["index_head_dim"] + config["index_head_dim"] // 128 * 4

    # A layer keeps one row for every 4 or every 128 tokens. The first sort also has an indexer.
    fine, index, coarse = _page(4, row), _page(4, index_row), _page(128, row)
    full_bytes = ratios[4] * (fine + index) + ratios[128] * coarse
    windows = (
        _Window(config["num_hidden_layers"] + _own_draft_layers(model), config["sliding_window"], 64, fine),
        _Window(ratios[4], 8, 4, fine + index),  # the tokens that wait to be compressed
        _Window(ratios[128], 128, 8, fine),
    )
    in_flight = tokens_in_flight(model, pool, length)
    if pool.kind == UNIFIED and not model.since(0, 26):
        guesses.append(Guess(REQUEST, "its vLLM is unknown: before 0.26 only forks ran this model on a GB10"))
        in_flight *= 2  # some of them already held a second batch

    def groups(window: _Window) -> int:
        return math.ceil(window.layers * window.page_bytes / full_bytes)

    def pages(window: _Window) -> int:
        return math.ceil(min(window.tokens - 1 + in_flight, length) / window.block_tokens) + 1

    draft_bytes = length * sum(layer.token_bytes * count for layer, count in draft.items())  # as full attention
    full_pages = math.ceil(length / _BLOCK_TOKENS) + math.ceil(draft_bytes / full_bytes)
    taken = full_pages + sum(groups(window) * pages(window) for window in windows)
    if model.since(0, 27):
        return Blocks(full_bytes, taken, _BLOCK_TOKENS)
    # Until 0.27 a block is as wide as the longest group, and vLLM reports less for a request than it asks for one.
    longest = max(ratios[4], ratios[128], math.ceil(windows[0].layers / groups(windows[0])))
    reported = full_pages + sum(pages(window) * window.layers * window.page_bytes for window in windows) / full_bytes
    block_bytes = full_bytes + (longest - ratios[4]) * fine
    asked_bytes = taken * max(block_bytes, longest * (fine + index + coarse))
    return Blocks(block_bytes, math.ceil(reported), _BLOCK_TOKENS, least=math.ceil(asked_bytes / block_bytes))


def _page(ratio: int, row_bytes: int) -> int:
    return math.ceil(_BLOCK_TOKENS // ratio * row_bytes / _ALIGNMENT) * _ALIGNMENT


def _own_draft_layers(model: Model) -> int:
    if model.drafter != "mtp":
        return 0
    return int(model.config.get("n_mtp_layers", _DSPARK_LAYERS)) if model.draft_method == "dspark" else model.mtp_layers
