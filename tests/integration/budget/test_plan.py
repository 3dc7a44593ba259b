"""playbooks/plan.yml, with no Spark at hand and with this machine for one."""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._meminfo import read_meminfo
from tests.unit.budget.support import LLAMA

ROOT = Path(__file__).resolve().parents[3]


def play(*arguments, **env):
    played = subprocess.run(
        [Path(sys.executable).with_name("ansible-playbook"), "playbooks/plan.yml", *arguments],
        cwd=ROOT,
        env={**os.environ, "ANSIBLE_SHOW_CUSTOM_STATS": "true", **env},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )
    return played.returncode, played.stdout + played.stderr


@pytest.fixture
def hub(tmp_path):
    repo = tmp_path / "hub" / "org" / "Llama"
    repo.mkdir(parents=True)
    (repo / "config.json").write_text(json.dumps(LLAMA["model_config"]))
    (repo / "model.safetensors").write_bytes(bytes(2**20))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    command = [sys.executable, ROOT / "lab" / "hub.py", "--root", tmp_path / "hub", "--port", str(address[1])]
    with subprocess.Popen(command) as server:
        try:
            while server.poll() is None:
                with socket.socket() as client:
                    if client.connect_ex(address) == 0:
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{address[1]}"
        finally:
            server.terminate()


def test_a_fresh_clone_plans_its_example_inventory():
    status, output = play()
    assert status == 0, output
    assert "Verdict: fits" in output
    assert "no host was asked" in output
    assert "[WWWW" in output
    assert "changed=0" in output
    assert "sparkedge_plan" in output


def test_with_no_inventory_every_profile_is_listed_in_json_output_too():
    status, output = play("-i", os.devnull, ANSIBLE_CALLBACK_RESULT_FORMAT="json")
    assert status == 0, output
    verdicts = dict(line.split()[:2] for line in output.splitlines() if line.strip().startswith("gpt-oss"))
    assert (verdicts["gpt-oss-120b"], verdicts["gpt-oss-120b-patched"]) == ("risky", "fits")


def test_an_ini_inventory_with_a_pasted_address_needs_only_the_hubs_metadata(hub, tmp_path):
    entry = {
        "repo": "https://huggingface.co/org/Llama/tree/main",
        "image": "local",
        "concurrency": "3",
        "vllm_args": {"--max-model-len": "8K", "enforce-eager": "yes"},
    }
    (tmp_path / "hosts.ini").write_text(
        f"[spark]\nspark-away ansible_host=127.0.0.1 ansible_port=9\n[spark:vars]\n"
        f"spark_vllm_models={json.dumps([entry])}\n"
        f"spark_vllm_hf_endpoint={hub}\nspark_vllm_cache_dir={tmp_path}/cache\nspark_vllm_gpu=yes\n"
    )
    status, output = play("-i", tmp_path / "hosts.ini", "-e", "spark_vllm_plan_memory_gib=64GiB")
    assert status == 0, output
    assert ["llama", "fits", "8,192", "3"] in [line.split()[:4] for line in output.splitlines()]
    assert "Pool: 64.0 GiB" in output
    assert not (tmp_path / "cache").exists()
    with urllib.request.urlopen(f"{hub}/_requests") as requests:
        assert "model.safetensors" not in requests.read().decode()


def test_a_host_that_answers_is_planned_with_its_own_memory(tmp_path):
    host = {"ansible_connection": "local", "ansible_become": False, "ansible_python_interpreter": sys.executable}
    models = [{"profile": "qwen3-embedding-0.6b"}, {"profile": "gpt-oss-20b", "nodes": ["other1", "other2"]}]
    (tmp_path / "hosts.json").write_text(
        json.dumps({"spark": {"hosts": {"here": {**host, "spark_vllm_models": models}}}})
    )
    status, output = play("-i", tmp_path / "hosts.json", "-e", "spark_vllm_gpu=false", "--check")
    assert status == 0, output
    assert f"Pool: {read_meminfo()['MemTotal']:.1f} GiB of memory, with no GPU" in output
    assert "qwen3-embedding-0.6b" in output
    assert "gpt-oss-20b" not in output


def test_a_slip_in_an_entry_is_named():
    status, output = play("-e", json.dumps({"spark_vllm_models": "- profile: gpt-oss-20b\n  concurency: 4"}))
    assert status != 0
    assert "Did you mean" in output
