"""Verdicts, derived flags and advice."""

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.budget.compilers import max_jobs
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from tests.unit.budget.support import GB10_GIB, GPT_OSS, LLAMA, QWEN, advised, meminfo, plan, varied

UTILIZATION = "gpu_memory_utilization"
SMOLLM2 = {
    "name": "smollm2",
    "checkpoint_gib": 0.25,
    "model_config": {
        "model_type": "llama",
        "num_hidden_layers": 30,
        "hidden_size": 576,
        "num_attention_heads": 9,
        "num_key_value_heads": 3,
    },
    "vllm_args": {UTILIZATION: 0.15, "kv_cache_memory_bytes": 536870912, "max_model_len": 2048},
}
MINILM = {
    "name": "minilm",
    "checkpoint_gib": 0.085,
    "model_config": {"model_type": "bert"},
    "vllm_args": {UTILIZATION: 0.1},
}
SIZED_BY_USERS = varied(QWEN, {UTILIZATION: None}, concurrency=16)


@pytest.mark.parametrize("total", [119.56, 121.69])
@pytest.mark.parametrize("pinned", [None, 8 * 2**30])
def test_nine_tenths_of_a_spark_is_refused(total, pinned):
    result = plan(varied(QWEN, {UTILIZATION: 0.9, "kv_cache_memory_bytes": pinned}), total_gib=total)
    assert result["verdict"] == "refused"
    assert result["host_left_gib"] == pytest.approx(total / 10, abs=0.01)
    assert "reserve is 20.0 GiB" in result["reasons"][0]


@pytest.mark.parametrize(("version", "default"), [("0.19.0", 0.9), ("0.20.0", 0.92), ("0.34.0", 1.0)])
def test_vllms_own_default_is_judged_and_named(version, default):
    result = plan(varied(QWEN, {UTILIZATION: None}, vllm_version=version))
    assert result["verdict"] == "refused"
    assert f"default utilization of {default}" in result["reasons"][0]


def test_the_reserve_is_a_quarter_of_a_small_host_unless_it_is_given():
    small = varied(LLAMA, {UTILIZATION: 0.75, "max_model_len": 4096})
    assert plan(small, total_gib=64)["verdict"] != "refused"
    assert plan(varied(small, {UTILIZATION: 0.76}), total_gib=64)["verdict"] == "risky"
    assert plan(varied(small, {UTILIZATION: 0.82}), total_gib=64)["verdict"] == "refused"
    assert plan(varied(QWEN, {UTILIZATION: 0.8}), reserve_gib="26 GiB")["verdict"] == "refused"


def test_vllms_own_recipe_is_a_risk_with_two_ways_round():
    recipe = varied(QWEN, {UTILIZATION: 0.85})
    with pytest.raises(SparkedgeError, match=r"(?s)'risky'.*accept_risk.*spark_vllm_reserve_gib"):
        plan(recipe, enforce=True)
    assert plan(varied(recipe, accept_risk=True), enforce=True)["verdict"] == "risky"
    assert plan(recipe, reserve_gib=18)["verdict"] == "fits"
    assert plan(recipe, reserve_gib=20)["verdict"] == "refused"


def test_a_touched_reserve_does_not_hide_a_busy_host(tmp_path):
    host = meminfo(tmp_path, MemTotal=GB10_GIB, MemAvailable=100)
    assert plan(varied(QWEN, {UTILIZATION: 0.85}), meminfo=host)["verdict"] == "refused"


@pytest.mark.parametrize(
    ("flags", "keys", "verdict"),
    [
        ({UTILIZATION: 0.5}, {}, "risky"),
        ({UTILIZATION: 0.5, "kv_cache_memory_bytes": "8G"}, {}, "risky"),
        ({}, {"concurrency": 8}, "risky"),
        ({UTILIZATION: 0.9}, {}, "refused"),
        ({UTILIZATION: 0.1}, {}, "refused"),
    ],
)
def test_a_guess_never_refuses_and_the_rest_stays_firm(flags, keys, verdict):
    novel = varied(LLAMA, {"max_model_len": 65536, **flags}, model_config={"model_type": "novel"}, **keys)
    result = plan(novel)
    assert (result["verdict"], result["models"][0]["basis"]) == (verdict, "guessed")
    assert "Guessed: request size" in result["report"]
    assert verdict == "refused" or result["host_left_gib"] >= 20


@pytest.mark.parametrize(
    ("version", "verdict", "basis"), [("0.21.0", "refused", "computed"), (None, "risky", "guessed")]
)
def test_an_unknown_version_is_a_guess_where_versions_differ(version, verdict, basis):
    (entry,) = plan(varied(GPT_OSS, {"kv_cache_memory_bytes": "1G"}, vllm_version=version))["models"]
    assert (entry["verdict"], entry["basis"]) == (verdict, basis)
    assert plan(varied(LLAMA, vllm_version=version))["models"][0]["basis"] == "computed"


def test_a_cache_that_a_low_overhead_would_allow_is_a_risk():
    assert [plan(varied(QWEN, {UTILIZATION: share}))["verdict"] for share in (0.3, 0.33)] == ["refused", "risky"]


@pytest.mark.parametrize(
    "flags",
    [{"kv_offloading_size": 16}, {"kv_transfer_config": {"kv_connector_extra_config": {"cpu_bytes_to_use": 2**34}}}],
)
def test_an_offloaded_cache_comes_from_the_same_pool(flags):
    model = varied(LLAMA, {UTILIZATION: 0.5, **flags})
    assert plan(model)["host_left_gib"] == pytest.approx(GB10_GIB / 2 - 16, abs=0.01)
    assert plan(varied(model, nodes=["a", "b"]))["host_left_gib"] == pytest.approx(GB10_GIB / 2 - 8, abs=0.01)
    assert plan(model, vram_gib=80)["host_left_gib"] == 40
    assert plan(varied(model, {UTILIZATION: 0.76}))["verdict"] == "risky"


def test_instanttensor_takes_from_the_cache():
    plain, fast = (plan(varied(QWEN, {"load_format": name}))["models"][0] for name in ("auto", "instanttensor"))
    assert plain["kv_gib"] - fast["kv_gib"] == pytest.approx(4.4, abs=0.01)
    assert fast["guessed"] == ["overhead"]


def test_quantization_at_load_time_is_not_refused_for_its_checkpoints_size():
    large = varied(LLAMA, {UTILIZATION: 0.8, "max_model_len": 8192}, checkpoint_gib=130)
    assert (plan(large)["verdict"], plan(varied(large, {"quantization": "fp8"}))["verdict"]) == ("refused", "risky")


def test_a_full_page_cache_is_no_shortage(tmp_path):
    assert plan(QWEN, meminfo=meminfo(tmp_path, MemTotal=GB10_GIB, MemFree=1, MemAvailable=116))["verdict"] == "fits"


def test_a_second_run_credits_the_running_engine(tmp_path):
    """vllm-project/vllm#48140"""
    busy = meminfo(tmp_path, MemTotal=GB10_GIB, MemAvailable=27)
    assert plan(QWEN, meminfo=busy)["verdict"] == "refused"
    again = plan(QWEN, meminfo=busy, running=[{"name": "qwen36", "budget_gib": 85.2}])
    assert again["verdict"] == "fits"
    assert not again["models"][0]["gapless"]


def test_a_switch_is_gapless_where_both_engines_fit(tmp_path):
    host = meminfo(tmp_path, MemTotal=GB10_GIB, MemAvailable=64)
    result = plan(SIZED_BY_USERS, meminfo=host, running=[{"name": "qwen36", "budget_gib": 48.7}])
    assert result["models"][0]["gapless"]
    assert "no gap" in result["report"]


def test_an_idle_host_is_told_of_its_next_switch():
    assert "no gap" in plan(SIZED_BY_USERS)["report"]
    assert "no gap" not in plan(QWEN)["report"]


def test_compilers_follow_from_the_headroom():
    """flashinfer-ai/flashinfer#3634"""
    assert [max_jobs(36, 20), max_jobs(36, 2), max_jobs(-3, 20)] == [4, 2, 1]
    (entry,) = plan(varied(LLAMA, {UTILIZATION: 0.7}))["models"]
    assert (entry["max_jobs"], entry["peak_gib"]) == (3, pytest.approx(entry["budget_gib"] + 3 * 5.5, abs=0.01))
    one_for_each_core = plan(varied(QWEN, env={"MAX_JOBS": 20}))
    assert one_for_each_core["verdict"] == "risky"
    assert one_for_each_core["changes"] == [{"qwen36": {"env": {"MAX_JOBS": "4"}}}]


@pytest.mark.parametrize(("version", "verdict"), [("0.23.0", "risky"), ("0.24.0", "fits")])
def test_nvfp4_was_repacked_in_twice_its_size(version, verdict):
    config = {**LLAMA["model_config"], "quantization_config": {"quant_algo": "NVFP4"}}
    model = varied(LLAMA, {UTILIZATION: 0.7}, model_config=config, checkpoint_gib=60, vllm_version=version)
    assert plan(model)["verdict"] == verdict


def test_eager_mode_is_a_lever_and_no_promise():
    result = plan(varied(GPT_OSS, {"enforce_eager": True}))
    assert result["verdict"] == "risky"
    assert "cost in speed" in result["reasons"][0]


def test_only_a_risk_can_be_accepted():
    with pytest.raises(SparkedgeError, match="accept_risk") as stopped:
        plan(GPT_OSS, enforce=True)
    assert stopped.value.details["models"][0]["peak_gib"] == pytest.approx(2 * 60.77)
    assert plan(varied(GPT_OSS, accept_risk="yes"), enforce=True)["verdict"] == "risky"
    with pytest.raises(SparkedgeError, match="refused"):
        plan(varied(GPT_OSS, {UTILIZATION: 0.9}, accept_risk=True), enforce=True)


def test_concurrency_gives_flags_that_hold_just_that_many():
    result = plan(SIZED_BY_USERS)
    flags = result["models"][0]["vllm_args"]
    assert 16 <= result["models"][0]["max_concurrency"] < 16.1
    assert result["host_left_gib"] > plan(QWEN)["host_left_gib"] + 35
    assert plan({**QWEN, "vllm_args": flags})["models"] == result["models"]


def test_derived_flags_do_not_move_with_free_memory_or_neighbours(tmp_path):
    host = meminfo(tmp_path, MemTotal=GB10_GIB, MemAvailable=40)
    crowded = plan(SIZED_BY_USERS, varied(LLAMA, concurrency=1), meminfo=host)
    assert crowded["models"][0]["vllm_args"] == plan(SIZED_BY_USERS)["models"][0]["vllm_args"]


def test_concurrency_holds_on_any_version_where_none_is_known():
    flags = plan(varied(GPT_OSS, {UTILIZATION: None}, concurrency=1, vllm_version=None))["models"][0]["vllm_args"]
    assert plan({**GPT_OSS, "vllm_args": flags, "vllm_version": "0.35.0"})["models"][0]["max_concurrency"] >= 1


def test_a_pinned_cache_counts_even_beyond_the_utilization():
    assert plan(varied(QWEN, {UTILIZATION: 0.3, "kv_cache_memory_bytes": "70G"}))["verdict"] == "refused"


@pytest.mark.parametrize(("length", "verdict"), [(29000, "refused"), (16384, "fits")])
def test_a_discrete_gpu_has_its_own_pool_and_no_reserve(length, verdict):
    """vllm-project/vllm#10517"""
    assert plan(varied(LLAMA, {UTILIZATION: 0.9, "max_model_len": length}), vram_gib=23.58)["verdict"] == verdict


def test_the_labs_models_fit_together_on_a_cpu():
    result = plan(SMOLLM2, MINILM, total_gib=23.5, device="cpu")
    assert (result["verdict"], result["reasons"]) == ("fits", [])
    # vLLM 0.32.0 logs "KV cache size: 23,296 tokens" for these flags.
    assert result["models"][0]["max_concurrency"] == pytest.approx(23296 / 2048, abs=0.01)
    assert result["models"][1]["request_gib"] == 0


def test_weights_of_unknown_size_never_fit():
    result = plan({**QWEN, "checkpoint_gib": None})
    assert result["verdict"] == "refused"
    assert "checkpoint_gib" in result["reasons"][0]


@pytest.mark.parametrize(
    ("models", "message"),
    [
        ([{**QWEN, "vllm_arg": {"a": 1}}], "Did you mean 'vllm_args'"),
        ([{"name": "bare"}], "model_config"),
        ([QWEN, QWEN], "name of its own"),
        ([varied(QWEN, {UTILIZATION: 70})], "0.7 or 70%"),
        ([varied(QWEN, checkpoint_gib=-1)], "number of GiB"),
    ],
)
def test_wrong_arguments_are_named(models, message):
    with pytest.raises(SparkedgeError, match=message):
        plan(*models)


MISFITS = {
    "reserve": ([varied(QWEN, {UTILIZATION: 0.9})], {}, "gpu_memory_utilization: 0.83"),
    "weights": ([varied(QWEN, {UTILIZATION: 0.25})], {}, "gpu_memory_utilization: 0.4"),
    "too many users": ([varied(SIZED_BY_USERS, concurrency=200)], {}, "concurrency: 136"),
    "pinned too small": ([varied(QWEN, {"kv_cache_memory_bytes": "100M"})], {}, "kv_cache_memory_bytes: 1073741824"),
    "beyond its context": ([varied(QWEN, {"max_model_len": "1M"})], {}, "max_model_len: 262144"),
    "long request": ([varied(LLAMA, {UTILIZATION: 0.9})], {"vram_gib": 24}, "max_model_len: "),
    "two models": ([QWEN, varied(LLAMA, {UTILIZATION: 0.4})], {}, "for qwen36, gpu_memory_utilization: 0.43"),
    "three models": (
        [varied(LLAMA, {UTILIZATION: 0.7, "max_model_len": 8192}, name=n) for n in "abc"],
        {},
        "concurrency",
    ),
    "both too small": ([varied(m, {UTILIZATION: 0.1}) for m in (QWEN, LLAMA)], {}, "gpu_memory_utilization"),
    "refused and risky": ([varied(GPT_OSS, {UTILIZATION: 0.9})], {}, "tensor_parallel_size: 2"),
    "larger than a Spark": ([varied(QWEN, checkpoint_gib=130)], {}, "2 Sparks"),
    "offloaded": ([varied(QWEN, {"kv_offloading_size": 64})], {}, "kv_offloading_size: null"),
    "sequences": ([varied(SIZED_BY_USERS, {"max_num_seqs": 256}, concurrency=8)], {}, "max_num_seqs: 44"),
    "batch": ([varied(QWEN, {"max_num_batched_tokens": 2048})], {}, "max_num_batched_tokens: 4096"),
    "odd heads": ([varied(SMOLLM2, {"tensor_parallel_size": 2})], {}, "tensor_parallel_size: 1"),
}


@pytest.mark.parametrize(("models", "host", "advice"), MISFITS.values(), ids=MISFITS)
def test_the_suggested_changes_do_fit(models, host, advice):
    before = plan(*models, **host)
    assert before["verdict"] != "fits"
    assert advice in " ".join(before["reasons"])
    assert plan(*advised(models, before), **host)["verdict"] == "fits"


LONG = varied(LLAMA, {"max_model_len": 131072}, concurrency=1)  # one request is 16 GiB, and 8 in FP8
KEEP_THE_CONTEXT = {
    "fewer users": ([varied(LONG, concurrency=8)], {}, "for llama, concurrency: 5."),
    "fp8": ([varied(LONG, checkpoint_gib=84)], {}, "for llama, kv_cache_dtype: fp8."),
    "fp8 and fewer users": ([varied(LONG, checkpoint_gib=84, concurrency=4)], {}, "concurrency: 1 and kv_cache_dtype"),
    "fp8 on a small GPU": ([varied(LLAMA, {UTILIZATION: 0.9})], {"vram_gib": 32}, "kv_cache_dtype: fp8."),
    "fp8 for both": ([varied(LONG, name=name, checkpoint_gib=35) for name in "ab"], {}, "for b, kv_cache_dtype: fp8"),
    "turns": (
        [*(varied(LONG, name=name, checkpoint_gib=45) for name in "ab"), varied(MINILM, {UTILIZATION: 0.06})],
        {},
        "for a, on_demand: true; for b, on_demand: true.",
    ),
    "turns with one that takes them": (
        [varied(LONG, name="a", checkpoint_gib=45), varied(LONG, name="b", checkpoint_gib=45, on_demand=True)],
        {},
        "for a, on_demand: true.",
    ),
}


@pytest.mark.parametrize(("models", "host", "advice"), KEEP_THE_CONTEXT.values(), ids=KEEP_THE_CONTEXT)
def test_advice_keeps_the_context_where_it_can(models, host, advice):
    before = plan(*models, **host)
    after = plan(*advised(models, before), **host)
    assert advice in before["reasons"][0]
    assert after["verdict"] == "fits"
    assert [one["max_model_len"] for one in after["models"]] == [one["max_model_len"] for one in before["models"]]


def test_a_context_is_cut_only_by_what_nothing_else_saves():
    (change,) = plan(varied(LONG, checkpoint_gib=91, concurrency=8))["changes"]
    assert change["llama"]["concurrency"] == 1
    assert change["llama"]["vllm_args"]["kv_cache_dtype"] == "fp8"
    assert 32768 < change["llama"]["vllm_args"]["max_model_len"] < 131072


@pytest.mark.parametrize(
    ("flags", "nodes", "host", "verdict"),
    [
        ({"tensor_parallel_size": 2}, [], {}, "refused"),
        ({"pipeline_parallel_size": 2}, ["a"], {}, "refused"),
        ({"tensor_parallel_size": 2, "data_parallel_size": 2}, ["a", "b"], {}, "refused"),
        ({"tensor_parallel_size": 2}, ["a", "b"], {}, "fits"),
        ({"tensor_parallel_size": 2}, [], {"vram_gib": 120}, "fits"),  # such a host may have more GPUs
    ],
)
def test_each_rank_needs_a_spark(flags, nodes, host, verdict):
    result = plan(varied(QWEN, flags, checkpoint_gib=131, nodes=nodes), **host)
    assert result["verdict"] == verdict
    assert verdict == "fits" or "since each has one GPU" in result["reasons"][0]
    assert verdict == "fits" or "with 2 Sparks in `nodes`" in result["reasons"][0]


def test_a_model_that_fits_one_spark_is_told_to_stay_on_it():
    model = varied(QWEN, {"tensor_parallel_size": 2}, nodes=[])
    assert plan(model)["changes"] == [{"qwen36": {"vllm_args": {"tensor_parallel_size": 1}}}]


@pytest.mark.parametrize(
    ("flags", "picture_gib"),
    [
        ({}, 4.4),
        ({"limit_mm_per_prompt": {"image": 2, "video": 0}}, 4.4),
        ({"limit_mm_per_prompt": {"image": 0}}, 0),
        ({"limit_mm_per_prompt": {"image": {"count": 0}}}, 0),
        ({"language_model_only": True}, 0),
    ],
)
def test_the_peak_counts_a_picture_for_a_model_that_takes_one(flags, picture_gib):
    blind = varied(LLAMA, {UTILIZATION: 0.5, **flags})
    seeing = varied(blind, model_config={"text_config": LLAMA["model_config"], "vision_config": {"depth": 27}})
    for known in ({}, {"measured": {"available_before_gib": 116, "lowest_available_gib": 116 - GB10_GIB / 2}}):
        peaks = [plan({**model, **known})["models"][0]["peak_gib"] for model in (blind, seeing)]
        assert peaks[1] - peaks[0] == pytest.approx(picture_gib, abs=0.02)


def test_the_suggestion_is_the_smallest():
    assert plan(varied(QWEN, {UTILIZATION: 0.84}))["verdict"] != "fits"
    assert plan(varied(SIZED_BY_USERS, concurrency=137))["verdict"] != "fits"


def test_a_hopeless_case_says_so(tmp_path):
    result = plan(QWEN, meminfo=meminfo(tmp_path, MemTotal=GB10_GIB, MemAvailable=8))
    assert (result["verdict"], result["changes"]) == ("refused", [])
    assert "freeing 83.2 GiB" in result["reasons"][0]
