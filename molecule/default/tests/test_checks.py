"""The field report's two mistakes stop a run before it changes anything, on either host."""

import json
import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.core

STALE = "/etc/nginx/sites-enabled/placeholder"


def smollm2(**flags):
    return {
        "name": "smollm2",
        "repo": "HuggingFaceTB/SmolLM2-135M-Instruct",
        "image": "{{ lab_vllm_image }}",
        "env": "{{ lab_vllm_env }}",
        "vllm_args": {"enforce_eager": True, "max_model_len": 2048, **flags},
    }


@pytest.fixture
def stale_site(edge):
    available = STALE.replace("enabled", "available")
    edge.check_output("echo %s > %s", "upstream vllm_backend { server 127.0.0.1:8000; }", available)
    edge.check_output("ln -s %s %s", available, STALE)
    yield
    edge.check_output("rm %s %s", available, STALE)


def test_a_utilization_of_090_is_refused(play, everything, client):
    before = everything()
    run = play(
        "site.yml", fails=True, spark_vllm_models=[smollm2(gpu_memory_utilization=0.90)], edge_nginx_max_body_mb=32
    )
    assert "gpu_memory_utilization" in run.text
    assert "reserve" in run.text
    assert everything() == before
    assert client.chat().status == 200


def test_a_stale_site_with_the_same_upstream_is_refused(play, everything, client, stale_site):
    before = everything()
    run = play("site.yml", fails=True, spark_vllm_models=[smollm2(gpu_memory_utilization=0.25)])
    assert "vllm_backend" in run.text
    assert STALE in run.text
    assert everything() == before
    assert client.chat().status == 200


def test_the_next_plan_uses_what_the_start_measured(play, spark, engine):
    logged = re.search(r" request: ([\d.]+)x", spark.check_output("docker logs %s 2>&1", engine))[1]
    (release,) = json.loads(spark.file("/var/lib/sparkedge/state.json").content)["current"]
    measured = json.loads(spark.file(f"/var/lib/sparkedge/releases/{release}/measured.json").content)
    assert (measured["max_concurrency"], measured["kv_gib"]) == (float(logged), 0.5)
    # The memory is the whole machine's, so other scenarios move it too.
    samples = json.loads(spark.file("/var/lib/sparkedge/starts/smollm2.json").content)["samples"]
    assert measured["lowest_available_gib"] == pytest.approx(min(sample[1] for sample in samples), abs=0.5)
    assert measured["available_before_gib"] == pytest.approx(samples[0][1], abs=0.5)
    assert "smollm2: Measured" in play("playbooks/plan.yml").text


def test_the_budget_forecasts_the_kv_cache_that_vllm_logs(play, spark, engine, tmp_path):
    snapshot = spark.check_output("echo /srv/huggingface/hub/models--HuggingFaceTB--*/snapshots/*")
    play(str(Path(__file__).with_name("forecast.yml")), snapshot=snapshot, saved=str(tmp_path / "forecast.json"))
    forecast = json.loads((tmp_path / "forecast.json").read_text())

    log = spark.check_output("docker logs %s 2>&1", engine)
    tokens, concurrency = re.search(r"KV cache size: ([\d,]+) tokens.* request: ([\d.]+)x", log).groups()
    assert forecast["max_concurrency"] == pytest.approx(float(concurrency), rel=0.01)
    assert forecast["max_concurrency"] * 2048 == pytest.approx(int(tokens.replace(",", "")), rel=0.01)
