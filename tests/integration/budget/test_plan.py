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

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.meminfo import read_meminfo
from tests.unit.budget.support import LLAMA

ROOT = Path(__file__).resolve().parents[3]


def play(*arguments, **env):
    played = subprocess.run(
        [Path(sys.executable).with_name("ansible-playbook"), "playbooks/plan.yml", *arguments],
        cwd=ROOT,
        env={**os.environ, **env},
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


def test_a_fresh_clone_plans_its_example_inventory(tmp_path):
    status, output = play(SPARKEDGE_RESULT_FILE=tmp_path / "result")
    assert status == 0, output
    assert "Verdict: fits" in output
    assert "no host was asked" in output
    assert "[WWWW" in output
    assert "Nothing changed" in output
    assert "sparkedge_plan" in json.loads((tmp_path / "result").read_text())["stats"]


def test_with_no_inventory_every_profile_is_listed_on_request_in_json_output_too():
    status, output = play(
        "-i", os.devnull, "-e", "spark_vllm_plan_profiles=true", ANSIBLE_CALLBACK_RESULT_FORMAT="json"
    )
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
    off = {"ansible_host": "127.0.0.1", "ansible_port": 9}
    hosts = {"other1": off, "here": {**host, "spark_vllm_models": models}, "other2": off}
    (tmp_path / "hosts.json").write_text(json.dumps({"spark": {"hosts": hosts}}))
    status, output = play("-i", tmp_path / "hosts.json", "-e", "spark_vllm_gpu=false", "--check", "--limit=here")
    assert status == 0, output
    assert f"Pool: {read_meminfo()['MemTotal']:.1f} GiB of memory, with no GPU" in output
    assert "qwen3-embedding-0.6b" in output
    assert "gpt-oss-20b" not in output


@pytest.mark.parametrize(
    ("inventory", "arguments"),
    [
        ("", []),
        ("spark:\n\thosts:\n\t\tspark.invalid:\n", []),
        ("spark:\n\thosts:\n\t\tspark.invalid:\n", ["-e", "spark_vllm_plan_memory_gib=121.7"]),
        ("sparks:\n  hosts:\n    spark.invalid:\n", []),
    ],
    ids=["empty", "tabs", "tabs, with no Spark at hand", "sparks"],
)
def test_an_inventory_with_no_spark_fails_as_it_does_a_deployment(inventory, arguments, tmp_path):
    (tmp_path / "hosts.yml").write_text(inventory)
    status, output = play("-i", tmp_path / "hosts.yml", *arguments)
    assert status != 0
    assert "no group `spark`" in " ".join(output.split()) and "Verdict" not in output


def test_models_and_memory_on_the_command_line_need_no_inventory_and_show_their_risk():
    asked = {"spark_vllm_models": ["qwen3.6-35b-a3b-nvfp4-mtp"], "spark_vllm_plan_memory_gib": 121.7}
    status, output = play("-i", os.devnull, "-e", json.dumps(asked))
    assert status == 0, output
    assert "Verdict: fits" in output and "corrupt output" in " ".join(output.split())


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({}, "needs at least 2 Sparks"),
        ({"profile": "gpt-oss-20b", "vllm_args": {"tensor_parallel_size": 2}}, "need 2 Sparks"),
    ],
)
def test_a_model_for_two_sparks_does_not_fit_an_inventory_of_one(entry, cause):
    _, output = play("-e", json.dumps({"spark_vllm_models": [{"profile": "minimax-m2.7-nvfp4-two-sparks", **entry}]}))
    assert cause in " ".join(output.split())
    assert "Verdict: fits" not in output


def test_a_slip_in_an_entry_is_named():
    status, output = play("-e", json.dumps({"spark_vllm_models": "- profile: gpt-oss-20b\n  concurency: 4"}))
    assert status != 0
    assert "Did you mean" in output
