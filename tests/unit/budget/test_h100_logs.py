"""Whole logs of vLLM 0.21.0 on an H100, under our own command lines. docs/contributing/evidence.md has their limits."""

import ast
import re
from pathlib import Path

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.budget.measured import (
    Measured,
    read_startup_log,
)
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.image.advice import (
    advise,
    phase,
    relevant_lines,
)
from ansible_collections.sparkedge.inference.plugins.plugin_utils._settings.profiles import load_profiles
from tests.unit.budget.support import plan, varied

LOGS = {file.stem: file.read_text() for file in (Path(__file__).parent / "cases" / "h100").iterdir()}
H100_GIB = 79.18


def as_started(name):
    """The log's model, with the flags that vLLM says it got."""
    profile = load_profiles()["qwen3.6-35b-a3b-nvfp4-mtp" if "mtp" in name else "qwen3.6-35b-a3b-fp8"]
    flags = ast.literal_eval(re.search("non-default args: (.*)", LOGS[name])[1])
    geometry = {key: profile[key] for key in ("model_config", "checkpoint_gib")}
    return {"name": name, "vllm_version": "0.21.0", "vllm_args": flags, **geometry}


@pytest.mark.parametrize(
    ("name", "figures"),
    [
        ("c4-cold", Measured(34.23, 1.78, 4.05)),
        ("c4-exact", Measured(34.28)),
        ("default-cold", Measured(34.23, 35.93, 81.68)),
        ("default-warm", Measured(34.23, 35.93, 81.68)),
        ("mtp-c8", Measured(22.63, 25.4, 8.01)),
    ],
)
def test_a_log_gives_its_figures(name, figures):
    assert read_startup_log(LOGS[name]) == figures


@pytest.mark.parametrize("name", ["c4-cold", "default-cold", "mtp-c8"])
def test_the_forecast_agrees_with_the_log(name):
    logged = read_startup_log(LOGS[name])
    (entry,) = plan(as_started(name), vram_gib=H100_GIB)["models"]
    assert entry["request_gib"] == pytest.approx(logged.request_gib, rel=0.005)
    assert entry["weights_gib"] == pytest.approx(logged.weights_gib, rel=0.03)
    assert entry["kv_gib_range"][0] - 0.01 <= logged.kv_gib <= entry["kv_gib_range"][1] + 0.01


@pytest.mark.parametrize(("name", "users"), [("c4-cold", 4), ("mtp-c8", 8)])
def test_concurrency_gives_the_cache_that_held_so_many(name, users):
    started = as_started(name)
    unsized = varied(started, {"gpu_memory_utilization": None, "kv_cache_memory_bytes": None}, concurrency=users)
    (entry,) = plan(unsized)["models"]
    assert entry["vllm_args"]["kv_cache_memory_bytes"] == started["vllm_args"]["kv_cache_memory_bytes"]
    assert entry["max_concurrency"] == read_startup_log(LOGS[name]).max_concurrency


def test_the_peak_covers_a_start_that_held_88_gib_with_eight_compilers():
    (entry,) = plan(varied(as_started("c4-exact"), {"gpu_memory_utilization": None}))["models"]
    assert phase(LOGS["c4-exact"]) == "compiling"
    assert entry["max_jobs"] == 8
    assert 88.1 <= entry["peak_gib"] < 95


@pytest.mark.parametrize(
    ("name", "cause", "advice"),
    [
        ("fail-free-memory", "Free memory on device cuda:0 (13.84/79.18 GiB)", "Stop what else holds memory"),
        ("fail-long-context", "max_model_len (99999) is greater", "Set it to 8192 or less"),
        ("fail-mtp-real-config", "not supported for unquantized MoE", "older than the checkpoint's format"),
        ("fail-small-cache", "0.18 GiB KV cache is needed", "Set kv_cache_dtype to fp8"),
    ],
)
def test_a_failed_start_gets_its_cause_and_advice(name, cause, advice):
    (given,) = advise(LOGS[name])
    assert advice in given
    assert cause in "\n".join(relevant_lines(LOGS[name]))
