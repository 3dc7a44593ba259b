"""llama.cpp's real server beside real vLLM: once as itself, and once as an engine of which nothing is known."""

import csv
import json

import pytest

from lab.system import wait_for

KEYS = {name: f"sk-{name}-only-for-the-lab" for name in ("free", "slow", "rationed", "narrow")}
MODELS = ("smollm2", "small", "unknown")


@pytest.fixture(scope="module")
def play(play):
    return lambda book, **keys: play(book, "--extra-vars=@molecule/default/files/engines.yml", **keys)


@pytest.fixture(scope="module")
def first_run(play, spark):
    before = spark.check_output("docker ps --quiet")
    run = play("site.yml")
    assert before in spark.check_output("docker ps --quiet")
    return run


@pytest.fixture(autouse=True)
def deployed(first_run):
    return first_run


def engines(spark):
    return {
        one["name"]: one["engine"] for one in json.loads(spark.file("/run/sparkedge/status.json").content)["models"]
    }


def test_the_run_says_what_an_engine_lacks_and_a_second_changes_nothing(first_run, play):
    assert "small runs on llama.cpp. A key's priority has no effect" in first_run.text
    second = play("site.yml")
    assert second.changed == 0
    assert "has no effect on small" in second.text and "no effect on smollm2" not in second.text


def test_only_the_named_quantisations_are_fetched(spark):
    found = spark.check_output("cd /srv/huggingface/hub/models--lab--SmolLM2-GGUF/snapshots/*; find . -name '*.gguf'")
    assert sorted(found.split()) == [f"./F16/SmolLM2-F16-0000{n}-of-00002.gguf" for n in (1, 2)]


def test_each_engine_is_counted_as_its_own_usage_says(play, client, tmp_path):
    usages = {model: client.chat(model, KEYS["free"]).json()["usage"] for model in MODELS}
    play("playbooks/usage.yml", edge_nginx_usage_file=str(tmp_path / "usage.csv"))
    rows = [row for row in csv.DictReader((tmp_path / "usage.csv").read_text().splitlines()) if row["client"] == "free"]
    sides = ("prompt_tokens", "completion_tokens")
    assert {row["model"]: [int(row[side]) for side in sides] for row in rows} == {
        model: [usage[side] for side in sides] for model, usage in usages.items()
    }


def test_keys_and_limits_hold_on_each_engine(client):
    assert [client.chat(model, "sk-wrong").status for model in MODELS] == [401] * 3
    assert [client.chat(model, KEYS["narrow"]).status for model in MODELS] == [404, 200, 404]
    assert [client.chat(model, KEYS["slow"]).status for model in ("small", "smollm2")] == [200, 429]
    assert client.chat("small", KEYS["rationed"]).status == 200
    wait_for(lambda: "daily_tokens_spent" in client.chat("small", KEYS["rationed"]).body)
    assert client.chat("smollm2", KEYS["rationed"]).status == 429


def test_the_engine_itself_is_closed_and_has_no_key_to_show(spark, edge, client):
    def reaches(host, port, address="127.0.0.1", user="root"):
        connect = f"import socket; socket.create_connection(('{address}', {port}), 3)"
        return host.run("runuser -u %s -- python3 -c %s", user, connect).succeeded

    # The unknown engine listens on every address.
    assert [reaches(edge, port, "spark1.lab.internal") for port in (8002, 13002)] == [True, False]
    assert [reaches(spark, 13002, user=user) for user in ("root", "admin")] == [True, False]
    shown = (
        "ps axww; for id in $(docker ps -qf name=small -f name=unknown); do docker inspect $id; docker logs $id; done"
    )
    everything = spark.check_output(f"({shown}; journalctl --no-pager) 2>&1")
    assert "llama-server" in everything and client.engine_key not in everything


def test_a_flag_that_the_image_lacks_is_refused_while_all_serves(play, client):
    run = play("site.yml", fails=True, engines_small_args={"ctx_sise": 512})
    assert "lists no flag --ctx-sise. The nearest is --ctx-size" in run.text
    assert client.chat("small", KEYS["free"]).status == 200


def test_a_relay_ends_with_its_engine_and_both_come_back(spark, client):
    spark.check_output("systemctl stop 'sparkedge-engine@unknown-*'")
    wait_for(lambda: "relay@unknown" not in spark.check_output("systemctl list-units --state=active 'sparkedge-*'"))
    wait_for(lambda: client.chat("unknown", KEYS["free"]).status == 200)


def test_the_benchmark_needs_no_vllm_in_the_image(play):
    load = {"streams": [1], "rounds": 1, "output_tokens": 8, "models": ["small"]}
    assert (
        "prose" in play("playbooks/bench.yml", **{f"spark_vllm_bench_{key}": one for key, one in load.items()}).output
    )


def test_a_name_moves_from_vllm_to_llama_cpp_and_back_with_no_lost_request(play, spark, client):
    with client.no_failed_request("chat:smollm2", OPENAI_API_KEY=KEYS["free"]):
        play("site.yml", engines_first="{{ engines_small | combine({'name': 'smollm2'}) }}")
        assert engines(spark)["smollm2"] == "llama.cpp"
        assert 'system_fingerprint":"b' in client.chat("smollm2", KEYS["free"]).body
        play("playbooks/rollback.yml")
    assert engines(spark) == {"smollm2": "vllm", "small": "llama.cpp", "unknown": "other"}
