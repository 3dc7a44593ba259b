"""The image's check with a GPU. The probe, NGC's banner and the simulated driver run here in place of a container."""

import json
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.image import check, prepare
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.image.advice import advise, relevant_lines
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.image.container import ANSWER
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.image.images import Image
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.image.pull import Pull
from ansible_collections.sparkedge.inference.plugins.plugin_utils._settings.profiles import load_profiles
from lab.engines import NGC_ENVIRONMENT
from lab.gb10 import driver, settings, weights
from lab.gb10.memory import TOTAL
from lab.system import SOURCE


@pytest.fixture
def gb10(tmp_path, monkeypatch):
    monkeypatch.setattr(settings, "FILE", tmp_path / "gb10.json")
    driver.make_files(tmp_path)
    environment = {
        **dict(item.split("=", 1) for item in NGC_ENVIRONMENT),
        "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONPATH": str(SOURCE / "standin"),
        "STANDIN_DEVICE": str(tmp_path / driver.DEVICE),
    }

    def run(*command, stdin=""):
        argv = [SOURCE / "files/nvidia_entrypoint.sh", *command]
        return subprocess.run(argv, input=stdin, env=environment, capture_output=True, text=True, timeout=60)

    def ask_here(image, purpose, command, stdin, options, timeout):
        banner, _, answer = run(*command, stdin=stdin).stdout.partition(ANSWER)
        return {**json.loads(answer), "output": banner}

    monkeypatch.setattr(check, "FINDINGS", tmp_path)
    monkeypatch.setattr(check, "ask_container", ask_here)
    monkeypatch.setattr(check, "gpu_facts", settings.load)
    monkeypatch.setattr(prepare, "pull_image", lambda reference, *_: Pull(Image(reference, "sha256:0")))
    monkeypatch.setattr(prepare, "ulimit_warnings", list)
    with driver.Driver(tmp_path) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield SimpleNamespace(driver=server, environment=environment, run=run)
        server.shutdown()


def warnings(gpu=True):
    return prepare.prepare_image("ngc", {}, {}, None, gpu=gpu, update=False, wait=0, check_mode=False)["warnings"]


def test_each_driver_gets_its_own_verdict(gb10):
    assert warnings() == []
    settings.Settings(driver="580.65.06").save()
    assert "built for NVIDIA driver 580.95, and the host has 580.65.06" in warnings()[0]
    settings.Settings(driver="575.57.08").save()
    assert warnings(gpu=False) == []
    with pytest.raises(SparkedgeError, match=r"(?s)the host has 575\.57\.08.*Update DGX OS.*too old"):
        warnings()


def test_the_call_gets_the_entrys_choice_of_cuda_and_none_of_its_secrets(gb10, monkeypatch):
    asked, ask = [], check.ask_container
    monkeypatch.setattr(check, "ask_container", lambda *arguments: asked.append(arguments[4]) or ask(*arguments))
    env = {"LD_LIBRARY_PATH": "/usr/local/cuda/compat", "NVIDIA_API_KEY": "secret"}
    check.check_image(Image("ngc", "sha256:0"), {}, env, gpu=True, remember=False)
    assert asked == [["--network=none", "--gpus=all", "--env=LD_LIBRARY_PATH=/usr/local/cuda/compat"]]


def test_a_failed_cuda_call_is_made_again(gb10, monkeypatch):
    with monkeypatch.context() as no_device:
        no_device.setitem(gb10.environment, "STANDIN_DEVICE", "/absent")
        with pytest.raises(SparkedgeError, match="The container has no GPU"):
            warnings()
    assert warnings() == []


def test_a_full_page_cache_is_not_held_against_the_image(gb10):
    gb10.driver.change(cache=TOTAL)
    assert "out of memory" in gb10.run("python3", "-c", "import torch; torch.ones(1, 'cuda')").stderr
    assert warnings() == []


def test_an_image_for_the_cpu_is_warned_of(gb10):
    del gb10.environment["CUDA_DRIVER_VERSION"]
    assert "set spark_vllm_gpu to false" in warnings()[0]


@pytest.mark.parametrize(
    ("flags", "cause", "advice"),
    [
        ("--enable-prefix-caching", "block_size (2096) must be <= max_num_batched_tokens (2048)", "2096 or more"),
        ("--kv-cache-memory-bytes 3798958080", "(256) exceeds available Mamba cache blocks (177)", "Lower max_num"),
    ],
)
def test_the_standin_refuses_with_the_figures_of_vllms_reports(gb10, tmp_path, flags, cause, advice):
    """vllm-project/vllm#36734 and #49064"""
    profile = load_profiles()["qwen3.6-35b-a3b-fp8"]
    weights.make_model(tmp_path / "qwen", profile["model_config"], profile["checkpoint_gib"])
    main = "from vllm.entrypoints.cli.main import main; main()"
    serve = f"serve {tmp_path}/qwen --host 127.0.0.1 --port 0 --gpu-memory-utilization 0.7 --kv-cache-dtype fp8 {flags}"
    log = gb10.run("python3", "-c", main, *serve.split()).stderr
    assert cause in "\n".join(relevant_lines(log))
    assert advice in advise(log)[0]
