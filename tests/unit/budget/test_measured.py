"""Reading a start's figures from vLLM's log, and trusting them in the next plan."""

from dataclasses import replace

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.budget.measured import (
    Measured,
    read_startup_log,
)
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from tests.unit.budget.support import GB10_GIB, GPT_OSS, LLAMA, QWEN, meminfo, plan, varied

UTILIZATION = "gpu_memory_utilization"
START = "(EngineCore pid=125) INFO 05-05 12:30:41 [core.py:107] Initializing a V1 LLM engine (v0.19.2rc1.dev134)\n"
# From djangodevreng/dgx-spark-benchmarks (CC-BY-4.0).
GB10_LOG = f"""{START}
(EngineCore pid=125) INFO 05-05 12:41:18 [gpu_model_runner.py:4854] Model loading took 7.43 GiB memory and 634.9 seconds
(EngineCore pid=125) INFO 05-05 12:41:33 [gpu_worker.py:440] Available KV cache memory: 103.39 GiB
(EngineCore pid=125) INFO 05-05 12:41:33 [kv_cache_utils.py:1337] GPU KV cache size: 1,934,432 tokens
(EngineCore pid=125) INFO [kv_cache_utils.py:1342] Maximum concurrency for 49,152 tokens per request: 216.94x
"""
# The others are worded as in the source of vLLM 0.21 to 0.35.
ONE_LINE = "CPU KV cache size: 23,296 tokens, Maximum concurrency for 2,048 tokens per request: 11.38x"
LOGS = {
    "gb10": (GB10_LOG, Measured(7.43, 103.39, 216.94)),
    "cpu, pinned": (f"Explicitly set (0.5/23.5) GiB for KV cache on node 0.\n{ONE_LINE}", Measured(None, 0.5, 11.38)),
    "cpu": ("Auto set (1.35/18.0) GiB for KV cache on node 0, with 5.4 GiB requested memory", Measured(None, 1.35)),
    "gpu, pinned": (
        "Model loading took 33.85 GiB and 212.4 seconds\r\n"
        "Initial free memory 113.2 GiB, reserved 3.54 GiB memory for KV Cache as specified by kv_cache_memory_bytes",
        Measured(33.85, 3.54),
    ),
    "two ranks": (
        GB10_LOG + "Model loading took 7.5 GiB memory\nAvailable KV cache memory: 102.0 GiB",
        Measured(7.5, 102.0, 216.94),
    ),
    "restarted": (GB10_LOG + START + "Model loading took 7.4 GiB memory", Measured(7.4)),
    "silent": ("", Measured()),
}
NOVEL = varied(LLAMA, {UTILIZATION: 0.5, "max_model_len": 65536}, model_config={"model_type": "novel"})


def after_a_start(model, **figures):
    flags = plan(model)["models"][0]["vllm_args"]
    return {**model, "measured": replace(Measured(**figures), vllm_args=flags).to_wire()}


@pytest.mark.parametrize(("log", "figures"), LOGS.values(), ids=LOGS)
def test_the_log_gives_its_figures(log, figures):
    assert read_startup_log(log) == figures


@pytest.mark.parametrize("with_flags", [True, False])
def test_the_plan_uses_the_measure_and_says_so(with_flags):
    figures = {"weights_gib": 14.1, "kv_gib": 42.5, "max_concurrency": 21.25, "lowest_available_gib": 50}
    result = plan(after_a_start(NOVEL, **figures) if with_flags else {**NOVEL, "measured": figures})
    (entry,) = result["models"]
    assert (plan(NOVEL)["verdict"], result["verdict"], result["reasons"]) == ("risky", "fits", [])
    assert (entry["weights_gib"], entry["kv_gib_range"], entry["max_concurrency"]) == (14.1, [42.5, 42.5], 21.25)
    assert (entry["request_gib"], entry["basis"]) == (pytest.approx(2), "measured")
    assert "Measured on this host: weights, request size, KV cache, peak." in result["report"]


@pytest.mark.parametrize(
    ("flags", "still_measured", "kv_gib"),
    [
        ({"tool_call_parser": "hermes"}, ["weights", "request size", "KV cache", "peak"], 42.5),
        ({UTILIZATION: 0.6}, ["weights", "request size", "KV cache"], 42.5 + GB10_GIB / 10),
        ({"kv_cache_dtype": "fp8"}, ["weights"], GB10_GIB / 2 - 14.1 - 4.8),
        ({"language_model_only": True}, [], GB10_GIB / 2 - 14.96 * 0.975 - 4.8),
    ],
)
def test_a_figure_is_dropped_when_a_flag_that_it_depends_on_changes(flags, still_measured, kv_gib):
    model = after_a_start(NOVEL, weights_gib=14.1, kv_gib=42.5, max_concurrency=21.25, lowest_available_gib=50)
    (entry,) = plan(varied(model, flags))["models"]
    assert (entry["measured"], entry["kv_gib"]) == (still_measured, pytest.approx(kv_gib, abs=0.01))


@pytest.mark.parametrize(
    "model",
    [
        varied(QWEN, {UTILIZATION: None}, concurrency=8),
        varied(QWEN, {UTILIZATION: 0.38}),
        varied(LLAMA, {UTILIZATION: 0.2, "max_model_len": "auto"}),
        varied(NOVEL, {UTILIZATION: None}, concurrency=8),
    ],
)
def test_a_measure_changes_no_flag(model):
    (before,) = plan(model)["models"]
    (after,) = plan(after_a_start(model, weights_gib=12, kv_gib=3, max_concurrency=2))["models"]
    assert (after["vllm_args"], after["max_model_len"]) == (before["vllm_args"], before["max_model_len"])
    assert (after["weights_gib"], after["max_concurrency"]) == (12, 2)


def test_fewer_requests_than_were_asked_for_are_a_warning():
    model = after_a_start(varied(QWEN, {UTILIZATION: None}, concurrency=8), kv_gib=3.54, max_concurrency=6.1)
    assert "holds 6.1 of its 8 requests" in plan(model)["warnings"][0]


@pytest.mark.parametrize(("lowest", "verdict"), [(22, "fits"), (3, "risky")])
def test_the_measured_peak_replaces_the_estimate(lowest, verdict):
    for model in (GPT_OSS, QWEN):
        (entry,) = plan(after_a_start(model, available_before_gib=116, lowest_available_gib=lowest))["models"]
        assert (entry["verdict"], entry["peak_gib"]) == (verdict, 116 - lowest)


def test_a_start_that_stayed_above_the_floor_does_not_stop_the_next_run(tmp_path):
    model = after_a_start(QWEN, available_before_gib=116, lowest_available_gib=8)
    host = meminfo(tmp_path, MemTotal=GB10_GIB, MemAvailable=24)
    assert plan(model, meminfo=host, running=[{"budget_gib": 85.2}])["verdict"] == "fits"


def test_flags_that_have_started_are_not_doubted_but_the_reserve_holds():
    doubted = varied(QWEN, {"max_num_batched_tokens": 2048}, vllm_version=None)
    assert (plan(doubted)["verdict"], plan(after_a_start(doubted))["verdict"]) == ("risky", "fits")
    assert plan({**doubted, "measured": {}})["verdict"] == "risky"
    assert plan(after_a_start(varied(QWEN, {UTILIZATION: 0.9}), lowest_available_gib=9))["verdict"] == "refused"


@pytest.mark.parametrize(("measured", "message"), [({"kv_gb": 1}, "'kv_gib'"), ({"kv_gib": "much"}, "measured.kv_gib")])
def test_a_wrong_measure_is_named(measured, message):
    with pytest.raises(SparkedgeError, match=message):
        plan({**QWEN, "measured": measured})
