"""The GPU path, on lab/gb10's simulation. Each test passes alone; in this order they need the fewest runs."""

import json
import re
from pathlib import Path

import pytest
import yaml

from lab.system import CHECKOUT, wait_for

HERE = Path(__file__).parent
INVENTORY = yaml.safe_load((HERE.parent / "inventory/hosts.yml").read_text())
(QWEN,) = INVENTORY["spark"]["vars"]["spark_vllm_models"]
LARGER = {**QWEN, "concurrency": 12}  # too large to start beside the example
EMBEDDER = {**QWEN, "name": "embed", "profile": "qwen3-embedding-0.6b", "path": "/srv/models/qwen3-embedding-0.6b"}
IMAGE = "mirror.lab.internal:5000/standin:ngc"


def running(host):
    """The ID of each engine's container, by its name."""
    listing = host.check_output("docker ps --filter name=sparkedge- --format '{{.Names}} {{.ID}}'")
    return dict(line.removeprefix("sparkedge-").split() for line in listing.splitlines())


def memory_gib(host, name):
    return int(host.check_output("grep %s: /proc/meminfo", name).split()[1]) / 2**20


def document(host, path):
    return json.loads(host.file(path).content_string)


def both_answer(client):
    embedding = client.request("/v1/embeddings", {"model": "embed", "input": "Hello."})
    return embedding.status == client.chat("qwen36").status == 200


@pytest.fixture(autouse=True)
def usual_gpu(spark):
    spark.check_output("gb10 set")


@pytest.fixture
def example(play, spark):
    if running(spark).keys() != {"qwen36-8000"}:
        play("site.yml")


@pytest.fixture
def two_engines(play, spark):
    if len(running(spark)) != 2:
        play("site.yml", spark_vllm_models=[LARGER, EMBEDDER])


@pytest.fixture
def failed_change(play, spark, client, two_engines, mark):
    """The output of a run that cannot change the embedder, and that leaves both engines serving."""

    def run(**changes):
        before, models = running(spark), [LARGER, {**EMBEDDER, "env": {"MARK": mark}, **changes}]
        output = play("site.yml", "--limit=spark", fails=True, spark_vllm_models=models).text
        assert running(spark) == before and both_answer(client)
        return output

    return run


def test_the_inventory_is_the_example_with_other_names_and_sources():
    shipped = yaml.safe_load((CHECKOUT / "inventory/hosts.yml").read_text())
    (model,) = shipped["spark"]["vars"]["spark_vllm_models"]
    assert INVENTORY["spark"]["vars"] == {
        **shipped["spark"]["vars"],
        "spark_vllm_models": [{**model, "image": QWEN["image"], "path": QWEN["path"]}],
    }
    names = {"edge_nginx_domain": "edge9.lab.test", "edge_nginx_acme_email": "ops@lab.test"}
    assert INVENTORY["edge"]["vars"] == {**shipped["edge"]["vars"], **names}


def test_the_example_serves_from_the_gpu_and_takes_what_was_forecast(example, spark, client):
    assert client.chat("qwen36").status == 200
    assert "== vLLM ==" in spark.check_output("docker logs sparkedge-qwen36-8000")
    assert spark.check_output("docker exec sparkedge-qwen36-8000 sh -c 'ulimit -s'") == "65536"
    start = document(spark, "/var/lib/sparkedge/starts/qwen36.json")
    assert start["total_gib"] == pytest.approx(121.69, abs=0.01)
    # Sized by concurrency, a budget allows for more overhead than the simulation's.
    assert 0 <= memory_gib(spark, "MemAvailable") - start["forecast_available_gib"] < 3


def test_two_engines_start_on_a_full_page_cache_once_the_old_memory_is_back(example, play, spark, client):
    """This GB10 reports a memory total, which must not make it a discrete GPU."""
    spark.check_output("gb10 set memory_mib=122570 && gb10 fill-page-cache")
    assert memory_gib(spark, "MemFree") == 2
    play("site.yml", spark_vllm_models=[LARGER, EMBEDDER])
    assert both_answer(client)
    assert document(spark, "/etc/sparkedge/engines.json")["unified_memory"]
    assert "embed: freeing the page cache" in spark.check_output("journalctl --unit sparkedge-switch")
    assert document(spark, "/var/lib/sparkedge/starts/qwen36.json")["samples"][0][1] > 100


@pytest.mark.parametrize(
    ("preparation", "flags", "refusal"),
    [
        ("gb10 fill-page-cache", "", "CUDA error: out of memory"),
        ("echo 1 > /proc/sys/vm/drop_caches", "--kv-cache-memory-bytes 3798958080", "Mamba cache blocks (177)"),
    ],
    ids=["page cache", "sequences"],
)
def test_without_the_collections_care_the_same_model_is_refused(two_engines, spark, preparation, flags, refusal):
    serve = f"vllm serve {QWEN['path']} --port 8100 --gpu-memory-utilization 0.36 --kv-cache-dtype fp8 {flags}"
    docker = f"docker run --rm --gpus all --network none --volume /srv/models:/srv/models {IMAGE} timeout 20"
    available = memory_gib(spark, "MemAvailable")
    assert refusal in spark.run(f"{preparation} && {docker} {serve}").stderr
    wait_for(lambda: memory_gib(spark, "MemAvailable") == available, "the memory to return")


def test_a_driver_that_is_too_old_is_found_before_any_start(failed_change, spark):
    spark.check_output("gb10 set driver=575.57.08")
    output = failed_change()
    assert "built for NVIDIA driver 580.95, and the host has 575.57.08" in output
    assert "Update DGX OS" in output and "CUDA said: The NVIDIA driver on your system is too old" in output
    assert "Switch one Spark" not in output


def test_a_hook_that_refuses_is_quoted_with_advice(failed_change, spark):
    """The flags were checked before, so it is the engine's own container that it refuses."""
    spark.check_output("gb10 set hook_error='driver rpc error: timed out'")
    output = failed_change()
    assert "embed failed at" in output
    assert "nvidia-container-cli: initialization error: driver rpc error: timed out" in output
    assert "hook refused" in output


def test_composes_error_is_quoted_and_the_banner_alone_only_warns(failed_change, spark):
    spark.check_output("gb10 set driver=580.65.06")
    output = failed_change(security_options=["seccomp=/etc/absent.json"])
    assert "built for NVIDIA driver 580.95, and the host has 580.65.06" in output
    cause = output.partition("embed failed at")[2]
    assert "docker compose" in cause and "/etc/absent.json: no such file" in cause, cause


def test_a_driver_that_is_late_at_boot_is_waited_for(two_engines, spark, client, reboot):
    spark.check_output("gb10 set driver=")
    reboot("gb10a")
    waiting = "journalctl --unit sparkedge-supervisor --invocation=0 --grep 'waiting for the GPU'"
    wait_for(lambda: spark.run(waiting).succeeded, "the supervisor to miss the driver", 60)
    assert not spark.run("ls /run/sparkedge/engines/*.json").succeeded
    spark.check_output("gb10 fill-page-cache && gb10 set")  # MemFree 2 GiB, MemAvailable 113
    wait_for(lambda: both_answer(client), "both engines")
    assert "qwen36: freeing the page cache" in spark.check_output("journalctl --unit sparkedge-supervisor")
    assert not spark.run("ls /var/lib/sparkedge/incidents/*-crash.json").succeeded


def test_after_a_rollback_the_plan_and_the_run_judge_the_same_models(two_engines, play):
    small = {**QWEN, "concurrency": 1}
    edited = [small, {**EMBEDDER, "vllm_args": {"gpu_memory_utilization": 0.55}}]
    play("site.yml", "--limit=spark", spark_vllm_models=[small, EMBEDDER])
    play("playbooks/rollback.yml")
    assert "rejected: the entry of qwen36" in play("playbooks/status.yml").text
    # The inventory's two would fit, but the rejected one gives way to the larger that runs.
    plan = play("playbooks/plan.yml", spark_vllm_models=edited).text
    run = play("site.yml", "--limit=spark", fails=True, spark_vllm_models=edited).text
    assert "Verdict: refused" in plan and "qwen36 was rolled back from" in plan
    assert re.findall(r"A budget of [^)]+", plan)[0] == re.findall(r"A budget of [^)]+", run)[0]


def test_the_field_reports_compose_file_deploys(play, spark, client):
    sources = {"image": IMAGE, "path": "/srv/models/qwen3.6-35b-a3b-fp8"}
    play("site.yml", spark_vllm_models=[{"name": "qwen36", "recipe": str(HERE / "compose.yml"), **sources}])
    assert client.chat("qwen36").status == 200
    command = spark.check_output("docker ps --no-trunc --filter name=sparkedge-qwen36 --format {{.Command}}")
    assert "--gpu-memory-utilization 0.7 " in command and "--tool-call-parser qwen3_coder" in command


def test_one_image_in_two_stores_serves_as_one_model(play, spark, machine):
    """spark-arena/sparkrun#152"""
    model = {**QWEN, "name": "split", "nodes": ["gb10a", "gb10b"], "vllm_args": {"tensor_parallel_size": 2}}
    fabric = {"spark_vllm_fabric_interface": "fabric0", "spark_vllm_allow_tcp": True}
    play("site.yml", f"--inventory={HERE / 'pair.yml'}", "--limit=spark", spark_vllm_models=[model], **fabric)
    nodes = [spark, machine("gb10b")]
    assert len({node.check_output("docker image inspect --format {{.Id}} %s", IMAGE) for node in nodes}) == 2
    assert all(name.startswith("split-") for node in nodes for name in running(node) or ["none"])
