"""What a separate draft model keeps in the KV cache that it shares with its target."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from .guess import REQUEST, Guess
from .layers import SLIDING, Layer, count_layers
from .model import Model

# The layers and KV heads of the usual published drafts of each method, with heads of 128 values.
_USUAL_SHAPES: dict[str, tuple[tuple[int, int], ...]] = {
    "eagle": ((1, 8),),
    "dflash": ((5, 8), (6, 8), (8, 4)),
    "dspark": ((5, 8), (6, 8), (8, 4)),
    "draft_model": ((28, 8),),
}


def draft_layers(model: Model, guesses: list[Guess]) -> list[Counter[Layer]]:
    """The draft's layers, or each set that it is likely to have where its config.json is not at hand."""
    if model.drafter != "model":
        return [Counter()]
    configs = [model.draft_config] if model.draft_config else []
    if not configs:
        guesses.append(
            Guess(REQUEST, "the draft model is unknown, so it is counted as the largest usual one; give `draft_config`")
        )
        shapes = _USUAL_SHAPES.get(model.draft_method, _USUAL_SHAPES["draft_model"])
        if model.draft_method == "eagle":  # often shaped like a layer of its target
            shapes += ((1, model.config.get("num_key_value_heads", 8)),)
        configs = [{"num_hidden_layers": n, "num_attention_heads": heads, "head_dim": 128} for n, heads in shapes]
    # The format of a latent cache does not apply to a draft's plain attention.
    inherited = "auto" if model.has_latent_cache else model.flags.get("kv_cache_dtype", "auto")
    flags = {
        "dtype": model.flags.get("dtype"),
        "kv_cache_dtype": model.speculation.get("kv_cache_dtype") or inherited,
        "tensor_parallel_size": model.draft_ranks,
        # A DFlash draft has had windows since 0.26. Beside a packed cache, each fork lays them out in its own way.
        "disable_sliding_window": model.is_packed or (model.drafts_in_parallel and not model.since(0, 26)),
    }
    if model.is_packed and model.draft_config:
        guesses.append(Guess(REQUEST, "the draft's place in this cache is unknown, so it is counted as full attention"))
    return [_layers_of(replace(model, model_config=config, flags=flags), guesses) for config in configs]


def _layers_of(draft: Model, guesses: list[Guess]) -> Counter[Layer]:
    # Whatever a draft calls itself, its layers are those of a plain decoder.
    plain = replace(draft, model_config={**draft.config, "model_type": "llama", "is_causal": True})
    layers = count_layers(plain, guesses)
    return Counter({replace(layer, is_draft=layer.kind == SLIDING): count for layer, count in layers.items()})
