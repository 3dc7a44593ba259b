"""The cap on one prompt's share of a step. The values follow from vLLM's scheduler."""

import pytest

from tests.unit.budget.support import LLAMA, QWEN, plan, varied

FLAG, BATCH = "long_prefill_token_threshold", "max_num_batched_tokens"
QWEN_BLOCK = 2096  # with an FP8 cache, as vLLM logs it


def cap(model, flags=(), **keys):
    typed = {"max_model_len": 32768, BATCH: 8192, **dict(flags)}
    return plan(varied(model, typed, **{"vllm_version": "0.31.0", **keys}))["models"][0]["vllm_args"].get(FLAG)


@pytest.mark.parametrize(("version", "tokens"), [("0.21.0", 4096), ("0.31.0", 4096), ("0.32.0", 2048)])
def test_a_long_prompt_leaves_room_in_each_step(version, tokens):
    assert cap(LLAMA, vllm_version=version) == tokens


@pytest.mark.parametrize(
    ("version", "batch", "blocks"), [("0.21.0", 4096, 1), ("0.31.0", 8192, 2), ("0.32.0", 8192, 1)]
)
def test_a_hybrid_model_s_chunks_are_whole_blocks(version, batch, blocks):
    tokens = cap(QWEN, {BATCH: batch, "enable_prefix_caching": True, "kv_cache_dtype": "fp8"}, vllm_version=version)
    assert tokens // QWEN_BLOCK == tokens // (QWEN_BLOCK + 128) == blocks and tokens < batch


@pytest.mark.parametrize(
    ("flags", "tokens"),
    [({FLAG: 0}, 0), ({FLAG: 300}, 300), ({"max_model_len": 8192}, None), ({BATCH: 512}, None)],
    ids=["turned off", "the user's", "one step", "a small batch"],
)
def test_none_is_added_where_it_is_decided_or_of_no_use(flags, tokens):
    assert cap(LLAMA, flags) == tokens
