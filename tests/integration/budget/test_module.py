"""unified_memory_budget through real Ansible."""

import json

import pytest

from tests.unit.budget.support import GPT_OSS, LLAMA, QWEN, meminfo, varied


def test_a_model_that_fits_passes_in_check_mode_with_typed_settings(run_module, tmp_path):
    model = varied(QWEN, {"gpu_memory_utilization": "70%"}, checkpoint_gib="34.89")
    host = meminfo(tmp_path, MemTotal=121.69, MemAvailable=116)
    result = run_module("unified_memory_budget", {"models": [model], "meminfo": host}, check=True)
    assert (result["verdict"], result["changed"], result["failed"]) == ("fits", False, False)
    assert result["host_left_gib"] == 36.51


def test_a_refusal_fails_the_task_and_keeps_the_figures(run_module):
    model = varied(GPT_OSS, {"gpu_memory_utilization": 0.9})
    result = run_module("unified_memory_budget", {"models": [model], "total_gib": 121.69})
    assert result["failed"]
    assert "gpu_memory_utilization: 0.83" in result["msg"]
    assert result["models"][0]["max_concurrency"] > 1


def test_a_measure_typed_as_text_clears_an_estimated_peak(run_module):
    model = varied(GPT_OSS, measured='{"weights_gib": "65.9 GiB", "lowest_available_gib": "21"}')
    result = run_module("unified_memory_budget", {"models": [model], "total_gib": 121.69})
    assert (result["verdict"], result["models"][0]["measured"]) == ("fits", ["weights", "peak"])


def test_a_folder_gives_the_config_and_the_size(run_module, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(LLAMA["model_config"]))
    with (tmp_path / "model.safetensors").open("wb") as weights:
        header = json.dumps({"w": {"dtype": "U8", "shape": [2**30], "data_offsets": [0, 2**30]}}).encode()
        weights.write(len(header).to_bytes(8, "little") + header)
        weights.truncate(weights.tell() + 2**30)
    model = {"name": "local", "path": str(tmp_path), "concurrency": 1}
    (entry,) = run_module("unified_memory_budget", {"models": [model], "total_gib": 121.69})["models"]
    assert (entry["weights_gib"], entry["request_gib"]) == (pytest.approx(1, abs=0.02), 16)
