"""A change never costs the working endpoint."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import hosts
from lab.system import wait_for
from lab.topology import HOSTS

pytestmark = pytest.mark.usefixtures("serving")

BOB = {"name": "bob", "key": "sk-Bob-0123456789abcdef"}
LONG_STREAM = """
import os
from openai import OpenAI

chunks = OpenAI(max_retries=0).chat.completions.create(
    model="small", messages=[{"role": "user", "content": "Count."}], max_tokens=600, stream=True
)
print([chunk.choices[0].finish_reason for chunk in chunks if chunk.choices][-1])
"""


@pytest.fixture
def corrupt_hub():
    def set_faults(faults):
        url = "localhost:8080/_faults/distilbert/distilgpt2"
        hosts.execute(
            HOSTS["mirror"],
            "curl",
            "--silent",
            "--fail",
            "-X",
            "PUT",
            "-d",
            json.dumps({**faults, "address": HOSTS["spark2"].address()}),
            url,
        )

    set_faults({"corrupt": -1})
    yield
    set_faults({})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"vllm_args": "{{ lab_vllm_args | combine({'mxfp4_layers': 'moe'}) }}"}, "--mxfp4-layers"),
        ({"image": "mirror.lab.internal:5000/standin:missing"}, "standin:missing"),
    ],
    ids=["bad flag", "missing image"],
)
def test_a_refused_change_leaves_the_engine_alone(deploy, engines, client, change, cause):
    before = engines.containers()
    assert cause in deploy(fails=True, **change).text.rpartition("TASK [")[2]
    assert engines.containers() == before
    assert client.chat().status == 200


def test_a_broken_download_leaves_the_engine_alone(deploy, engines, client, corrupt_hub):
    before = engines.containers()
    run = deploy(
        fails=True, repo="distilbert/distilgpt2", vllm_args="{{ lab_vllm_args | combine({'max_model_len': 512}) }}"
    )
    assert "checksum" in run.text
    assert engines.containers() == before
    assert client.chat().status == 200


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("die_on_request", "EngineDeadError"),
        ("hang", "no whole answer within 8 s"),
    ],
)
def test_an_engine_that_fails_its_gate_is_rolled_back(deploy, engines, client, fault, cause):
    """The hang is azrtydxb/Fastllm-proxy#19: 200 on every GET, and a POST that never ends."""
    before = engines.state()["current"]
    run = deploy(fails=True, variables={"spark_vllm_gate_seconds": 8}, env={"STANDIN_FAULT": fault})
    assert cause in run.text
    assert "The last good deployment is serving" in run.text
    assert engines.state()["current"] == before
    assert len(engines.containers()) == 1
    engines.wait_until_serving()


def test_a_model_is_not_renamed_away_from_a_key_that_is_limited_to_it(play, model, engines):
    before, renamed = engines.containers(), model(name="other")
    run = play("site.yml", fails=True, spark_vllm_models=renamed, edge_nginx_clients=[{**BOB, "models": ["small"]}])
    assert "A model in entry 1 of edge_nginx_clients is not served" in run.text
    play("site.yml", "--check", spark_vllm_models=renamed, edge_nginx_clients=[{**BOB, "models": ["other"]}])
    assert engines.containers() == before


@pytest.fixture
def absent_spark(tmp_path):
    """The option that adds a Spark which is not running."""
    inventory = tmp_path / "absent.ini"
    inventory.write_text("[spark]\nabsent\n")
    return f"--inventory={inventory}"


def test_an_unreachable_spark_stops_the_run_before_any_change(play, absent_spark):
    run = play("site.yml", absent_spark, fails=True, edge_nginx_clients=[BOB])
    assert (run.count("unreachable")["absent"], run.changed) == (1, 0)
    assert "Not serving: spark absent." in play("playbooks/status.yml", absent_spark, fails=True).text


def test_a_key_is_revoked_with_an_unreachable_spark_left_out(play, client, absent_spark):
    run = play("site.yml", absent_spark, "--limit=!absent", fails=True, edge_nginx_clients=[BOB])
    assert "absent did not answer, so the edge keeps the engines that it had" in run.text
    assert run.count("failed") == {"spark2": 0, "edge2": 1}
    assert (client.chat().status, client.chat(key=BOB["key"]).status) == (401, 200)
    play("site.yml", "--limit=edge", edge_nginx_clients=[])
    assert (client.chat().status, client.chat(key=BOB["key"]).status) == (200, 401)


def test_a_users_text_reaches_the_engine_as_text(deploy, engines):
    """Also weicj/vLLM-2080Ti-Definitive#49 (only reasoning) and rmurai0610/MASt3R-SLAM#33 (JSON flags)."""
    text = "a $b ${c} $$ 'd' \"e\" #f: \\g é\n%h"
    flags = {"gpu_memory_utilization": "20%", "max-model-len": "2048", "kv_cache_memory_bytes": 536870912}
    run = deploy(
        env={"MARK": text, "STANDIN_FAULT": "reasoning_only"},
        vllm_args={**flags, "default_chat_template_kwargs": {"cost": "$5"}},
    )
    assert "will be replaced with a gap" in run.text
    assert engines.mark() == text
    command = engines.inspect()["Config"]["Cmd"]
    assert json.loads(command[command.index("--default-chat-template-kwargs") + 1]) == {"cost": "$5"}


def test_a_running_stream_ends_before_the_engine_does(deploy, engines, client, spark, mark):
    engines.misbehave("slow_tokens=1")
    stream = client.start("python3", "-c", LONG_STREAM)
    wait_for(lambda: spark.run("curl -s localhost:8000/metrics | grep 'running.* 1'").succeeded, "the stream")
    with ThreadPoolExecutor() as pool:
        switch = pool.submit(deploy, variables={"spark_vllm_drain_seconds": 300}, env={"MARK": mark})
        wait_for(lambda: spark.file("/run/sparkedge/progress").contains("draining"), "the drain", seconds=400)
        assert stream.poll() is None
        engines.misbehave("")
        switch.result()
    output, errors = stream.communicate(timeout=120)
    assert output.strip() == "length", errors
    assert engines.mark() == mark


def test_a_key_change_that_was_cut_off_is_finished(play, engines, spark, client, mark):
    """docker/compose#4140, with a key from docker/compose#11058. A restart in between keeps the old key."""
    old, new = client.engine_key, f"sk-ab$cd#ef-{mark}"
    assert "leaves out edge2" in play("site.yml", "--limit=spark", fails=True, spark_vllm_api_key=new).text
    play("molecule/faults/tests/stage_only.yml", spark_vllm_api_key=f"{new}\n")
    (container,) = engines.containers()
    spark.check_output("docker kill %s", container)
    wait_for(lambda: engines.containers() not in ([], [container]), "a restart")
    engines.wait_until_serving()
    assert f"VLLM_API_KEY={old}" in engines.inspect()["Config"]["Env"]
    play("site.yml", spark_vllm_api_key=f"{new}\n")
    assert f"VLLM_API_KEY={new}" in engines.inspect()["Config"]["Env"]
    assert [client.chat(key=key).status for key in (old, new, None)] == [401, 401, 200]
