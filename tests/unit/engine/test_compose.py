import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent import release as releases
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.release import Group, load_release
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.deploy.compose import render_compose


def service(release, gpu=True, fabric=None):
    return json.loads(render_compose(release, Path("/hub"), gpu, fabric))["services"]["vllm"]


def test_the_gpu_is_asked_for_in_the_long_form(make_release):
    """rmurai0610/MASt3R-SLAM#33: Compose 2.29 does not know `gpus: all`."""
    release = make_release("chat-1")
    (device,) = service(release)["deploy"]["resources"]["reservations"]["devices"]
    assert device == {"driver": "nvidia", "count": "all", "capabilities": ["gpu"]}
    assert service(release)["ulimits"]["stack"] == 2**26
    assert not {"deploy", "ulimits"} & service(release, gpu=False).keys()


def test_the_engine_serves_the_snapshot_by_path_under_its_names(make_release):
    command = service(make_release("chat-1", aliases=["gpt-4o"]))["command"]
    assert command[:3] == ["vllm", "serve", "/models/hub/models--org--model/snapshots/c0ffee"]
    assert "--served-model-name chat org/model gpt-4o" in " ".join(command)


def test_a_release_that_is_read_back_renders_the_same_file(make_release):
    """The file names the release, so a difference would restart the engine that a rollback brought back."""
    flags = {"seed": 1, "limit_mm_per_prompt": {"video": 0, "image": 1}}
    release = make_release("chat-1", env={"ZETA": "1", "ALPHA": "2"}, vllm_args=flags)
    assert render_compose(load_release("chat-1"), Path("/hub"), True) == render_compose(release, Path("/hub"), True)


def test_no_media_is_fetched_unless_a_domain_is_allowed(make_release):
    def domains(**flags):
        command = service(make_release("chat-1", vllm_args=flags))["command"]
        return command[command.index("--allowed-media-domains") + 1]

    assert domains() == domains(allowed_media_domains=[]) == "media.invalid"
    assert domains(allowed_media_domains=["upload.wikimedia.org"]) == "upload.wikimedia.org"


def test_a_rank_on_roce_gets_its_devices_and_no_privileges(make_release):
    release = make_release("big-1", group=Group("id", 1, ["192.0.2.1", "192.0.2.2"], ["enp1s0f1np1"]))
    found = service(release, fabric=SimpleNamespace(env={"NCCL_IB_HCA": "rocep1s0f1"}, roce_devices=["rocep1s0f1"]))
    assert (found["devices"], found["ulimits"]["memlock"]) == (["/dev/infiniband"], -1)
    assert found["environment"]["NCCL_IB_HCA"] == "rocep1s0f1"
    assert "privileged" not in found
    assert "--headless" in found["command"]


def test_every_engine_that_serves_loads_the_meter(make_release):
    found = service(make_release("chat-1"))
    assert found["command"][-4:-2] == ["--middleware", "sparkedge._usage.meter.Meter"]
    assert "--scheduling-policy priority" in " ".join(found["command"])
    mounts = {volume["target"]: volume.get("read_only", False) for volume in found["volumes"]}
    assert (mounts["/opt/meter.zip"], mounts[found["environment"]["SPARKEDGE_USAGE_DIR"]]) == (True, False)


@pytest.mark.parametrize(
    ("env", "expected"), [({}, "/opt/meter.zip:/image"), ({"PYTHONPATH": "/own"}, "/opt/meter.zip:/own")]
)
def test_the_meter_hides_no_other_python_path(make_release, env, expected):
    compose = render_compose(make_release("chat-1", env=env), Path("/hub"), True, python_path="/image")
    assert json.loads(compose)["services"]["vllm"]["environment"]["PYTHONPATH"] == expected


@pytest.mark.parametrize(
    ("group", "is_kept"), [(None, True), (Group("id", 0, ["192.0.2.1", "192.0.2.2"], ["eth1"]), False)]
)
def test_ranks_start_with_no_tuning_results_and_with_their_other_caches(
    make_release, monkeypatch, tmp_path, group, is_kept
):
    """vllm-project/vllm#57423"""
    monkeypatch.setattr(releases, "COMPILED", tmp_path / "compiled")
    release = make_release("big-1", group=group)
    found = service(release)
    (mounted,) = (volume["source"] for volume in found["volumes"] if volume["target"] == "/cache")
    root = Path(found["environment"]["VLLM_CACHE_ROOT"].replace("/cache", mounted))
    folders = [root / "flashinfer_autotune_cache/0.6.18", root / "torch_compile_cache"]
    for folder in folders:
        folder.mkdir(parents=True)
    release.forget_tuning()
    assert [folder.exists() for folder in folders] == [is_kept, True]


@pytest.mark.parametrize(
    ("keys", "gguf", "expected"),
    [
        (
            {"repo": "org/model:Q8_0", "task": "embed", "engine_args": "-c 512 -fa off"},
            ["m-Q8_0.gguf", "mmproj-F16.gguf"],
            "--model {0}/m-Q8_0.gguf --alias chat --ctx-size 512 --embeddings --flash-attn off --host 127.0.0.1 "
            "--metrics --mmproj {0}/mmproj-F16.gguf --port {1}",
        ),
        (
            {"engine": "sglang", "engine_args": {"disable_radix_cache": False}},
            [],
            "--model-path {0} --enable-cache-report --enable-metrics --host 127.0.0.1 "
            "--served-model-name chat --port {1}",
        ),
        ({"engine": "other", "command": "serve {model} --at={host}:{port} $x"}, [], "serve {0} --at=127.0.0.1:{1} $$x"),
    ],
)
def test_another_engine_listens_on_loopback_behind_the_relay_and_never_has_the_key(make_release, keys, gguf, expected):
    made = make_release("chat-1", **keys)
    made = replace(made, weights=replace(made.weights, gguf=gguf), image=replace(made.image, command=[]))
    compose = render_compose(made, Path("/hub"), True)
    model, port = "/models/hub/models--org--model/snapshots/c0ffee", "${SPARKEDGE_INNER_PORT:-13000}"
    assert " ".join(json.loads(compose)["services"][made.entry.engine]["command"]) == expected.format(model, port)
    assert "KEY" not in compose and "meter" not in compose


@pytest.mark.parametrize(
    ("version", "variable"), [("0.26.0", "SPARKEDGE_KEY"), ("0.31.0", "VLLM_API_KEY"), ("0.1.dev1", "VLLM_API_KEY")]
)
def test_a_vllm_that_would_compile_again_for_a_new_key_is_not_told_it(make_release, version, variable):
    release = make_release("chat-1")
    environment = service(replace(release, image=replace(release.image, vllm_version=version)))["environment"]
    assert [name for name, value in environment.items() if "${VLLM_API_KEY" in value] == [variable]
