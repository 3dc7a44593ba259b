"""The modules under real Ansible, against a Hub on loopback and against the Hub itself."""

import hashlib
import os
import sys
from pathlib import Path

import pytest

from lab.downloads import CHAT_MODEL, MODELS


def test_a_pasted_address_and_token_work_and_the_token_is_never_shown(world, run_module):
    world.fault(gated=True, approved=True, token="hf_canary")
    arguments = {
        "repo": f"https://huggingface.co/{world.repo}/tree/main",
        "token": "hf_canary\n",
        "endpoint": f"{world.hub.url}/",
        "cache_dir": str(world.cache),
        "python": sys.executable,
    }
    result = run_module("hf_snapshot", arguments, env={"ANSIBLE_VERBOSITY": "3"})
    assert result["changed"] and world.is_faithful(result)
    assert "hf_canary" not in result["output"]


def test_a_model_folder_is_checked_and_described(world, run_module):
    info = run_module("hf_model_info", {"path": str(world.origin)}, check=True)
    assert info["model_config"] == {"model_type": "llama"}
    assert info["checkpoint_gib"] == pytest.approx(3_100_000 / 1024**3, abs=1e-6)
    (world.origin / world.shards[0]).unlink()
    assert f"lacks {world.shards[0]}" in run_module("hf_snapshot", {"repo": str(world.origin)})["msg"]


@pytest.mark.skipif(bool(os.environ.get("HF_HUB_OFFLINE")), reason="HF_HUB_OFFLINE is set")
def test_the_real_hub(tmp_path, run_module):
    arguments = {"repo": CHAT_MODEL, "revision": MODELS[CHAT_MODEL], "cache_dir": str(tmp_path)}
    info = run_module("hf_model_info", arguments)
    assert info["model_config"]["num_hidden_layers"] == 30
    assert info["checkpoint_gib"] == pytest.approx(0.25, abs=0.01)

    result = run_module("hf_snapshot", {**arguments, "python": sys.executable})
    assert result["changed"] and result["commit"] == info["commit"]
    weights = Path(result["path"], "model.safetensors")
    assert hashlib.sha256(weights.read_bytes()).hexdigest() == weights.resolve().name
    assert {"config.json", "tokenizer.json"} < set(result["downloaded"]) and "README.md" not in result["downloaded"]
    weights.resolve().unlink()  # pytest keeps its last folders
