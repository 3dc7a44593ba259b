"""Flags that vLLM rejects together: derived where the user left them out, refused where the user set them."""

import pytest

from tests.unit.budget.support import LLAMA, QWEN, plan, varied

BATCH, SEQUENCES = "max_num_batched_tokens", "max_num_seqs"
EIGHT_USERS = varied(QWEN, {"gpu_memory_utilization": None}, concurrency=8)
DFLASH = {"speculative_config": {"method": "dflash", "model": "org/draft", "num_speculative_tokens": 15}}
SMALL_LLAMA = varied(LLAMA, {"gpu_memory_utilization": 0.5, "max_model_len": 8192}, vllm_version="0.26.0")


def derived(model, **host):
    result = plan(model, **host)
    assert result["verdict"] == "fits", result["reasons"]
    return result["models"][0]["vllm_args"]


def test_sequences_stay_within_the_cache_blocks():
    """vllm-project/vllm#49064"""
    flags = derived(EIGHT_USERS)
    assert flags["kv_cache_memory_bytes"] == 177 * 2096 * 10 * 1024
    assert flags[SEQUENCES] == 177 // 4
    assert derived({**QWEN, "vllm_args": flags}) == flags


def test_a_small_share_gets_fewer_sequences_too():
    assert 8 <= derived(varied(QWEN, {"gpu_memory_utilization": 0.38}))[SEQUENCES] < 100


@pytest.mark.parametrize(
    ("flags", "host"),
    [
        ({"enforce_eager": True}, {}),
        ({"compilation_config": '{"cudagraph_mode": "PIECEWISE"}'}, {}),
        ({"optimization_level": 1}, {}),
        ({}, {"device": "cpu"}),
    ],
)
def test_without_full_graphs_any_number_of_sequences_goes(flags, host):
    assert SEQUENCES not in derived(varied(EIGHT_USERS, flags), **host)
    assert derived(varied(EIGHT_USERS, {**flags, SEQUENCES: 256}), **host)[SEQUENCES] == 256


@pytest.mark.parametrize(("version", "batch"), [("0.21.0", 4096), ("0.26.0", 4096), (None, 4096), ("0.27.1", None)])
def test_a_batch_holds_one_block(version, batch):
    """vllm-project/vllm#36734"""
    assert derived(varied(QWEN, {BATCH: None}, vllm_version=version)).get(BATCH) == batch


def test_few_short_sequences_do_not_shrink_the_default_batch_below_a_block():
    assert (
        derived(varied(EIGHT_USERS, {BATCH: None, "kv_cache_dtype": None, "max_model_len": 512}, concurrency=1))[BATCH]
        >= 1056
    )


def test_a_parallel_draft_leaves_room_in_the_batch():
    assert derived(varied(SMALL_LLAMA, DFLASH))[SEQUENCES] * 14 <= 1024
    assert derived(varied(SMALL_LLAMA, {**DFLASH, SEQUENCES: 256}))[BATCH] > 256 * 14
    assert SEQUENCES not in derived(varied(SMALL_LLAMA, DFLASH, vllm_version="0.28.0"))


def test_one_derived_flag_can_meet_two_limits():
    flags = derived(varied(EIGHT_USERS, {**DFLASH, BATCH: None}, concurrency=1))
    assert flags[SEQUENCES] * 14 < flags[BATCH]


@pytest.mark.parametrize(
    ("model", "flags", "cause"),
    [
        (EIGHT_USERS, {SEQUENCES: 178}, "max_num_seqs is 178 beside 177 blocks"),
        (QWEN, {BATCH: 2095}, "one block of 2096 tokens"),
        (QWEN, {"long_prefill_token_threshold": 1024}, "long_prefill_token_threshold (1024)"),
        (QWEN, {"enable_chunked_prefill": False, BATCH: None}, "needs chunked prefill"),
        (SMALL_LLAMA, {BATCH: 128, SEQUENCES: 256}, "at least max_num_seqs"),
        (SMALL_LLAMA, {"enable_chunked_prefill": False, BATCH: 4096}, "at least max_model_len"),
    ],
)
def test_a_users_value_that_vllm_rejects_is_refused_with_one_that_it_takes(model, flags, cause):
    result = plan(varied(model, flags))
    assert result["verdict"] == "refused"
    assert cause in result["reasons"][0]
    (change,) = result["changes"]
    assert derived(varied(model, {**flags, **change[model["name"]]["vllm_args"]}))


def test_a_users_value_at_the_limit_is_kept():
    flags = derived(varied(EIGHT_USERS, {SEQUENCES: 177, BATCH: 2096}))
    assert (flags[SEQUENCES], flags[BATCH]) == (177, 2096)


def test_a_limit_that_the_image_may_not_have_is_a_risk():
    assert plan(varied(QWEN, {BATCH: 2048}, vllm_version="0.1.dev1"))["verdict"] == "risky"
