"""Models that start when they are asked for, and stop to make room or on purpose."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import hosts
from lab.system import wait_for
from lab.topology import HOSTS

ALICE, BOB = "sk-alice-only-for-the-lab", "sk-bob-only-for-the-lab"
SLEEPERS = {"one", "two"}
WAKE_SERVER = f"http://{HOSTS['spark2'].address()}:8791/"
CLIENTS = [{"name": "default"}, {"name": "alice", "key": ALICE}, {"name": "bob", "key": BOB, "models": ["one"]}]
SMALL = {
    "repo": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "image": "{{ lab_standin_image }}",
    "vllm_args": {"gpu_memory_utilization": 0.1, "max_model_len": 512},
}


@pytest.fixture(scope="module")
def play(play):
    def with_sleepers(*arguments, demand_changes=None, **variables):
        changes = demand_changes or {}
        models = [{**SMALL, "name": name, "on_demand": True, **changes.get(name, {})} for name in sorted(SLEEPERS)]
        models.append({**SMALL, "name": "resident"})
        return play(*arguments, spark_vllm_models=models, edge_nginx_clients=CLIENTS, **variables)

    with_sleepers("site.yml")
    yield with_sleepers
    play("site.yml", edge_nginx_clients=[])


@pytest.fixture
def running(spark):
    return lambda: {name.split("-")[1] for name in spark.check_output("docker ps --format {{.Names}}").split()}


@pytest.fixture
def asleep(play, spark, running):
    """No on-demand engine runs, as after a reboot."""
    spark.check_output(
        "systemctl stop sparkedge-supervisor; cd /run/sparkedge/engines; for name in one two; do"
        ' systemctl stop "sparkedge-engine@$name-*"; rm -f .copies/$name-* $name-*; done;'
        " systemctl start sparkedge-supervisor"
    )
    wait_for(lambda: running() == {"resident"} and spark.socket("tcp://0.0.0.0:8791").is_listening, "the Spark")


def test_nothing_but_a_permitted_request_wakes_a_model(asleep, play, client, edge, running):
    assert play("site.yml").changed == 0
    assert re.search(r"one on port \d+: asleep", play("playbooks/status.yml").text)
    assert {model["id"] for model in client.request("/v1/models", key=ALICE).json()["data"]} >= SLEEPERS
    assert client.request("/health", key="").status == 200
    assert [client.chat("two", key).status for key in (BOB, "sk-wrong")] == [404, 401]
    keyless = f"curl --silent --max-time 5 -H 'X-Sparkedge-Model: two' -w %{{http_code}} {WAKE_SERVER}; true"
    assert edge.check_output(keyless.replace("%", "%%") + " %s", "") == "401"
    assert hosts.execute(HOSTS["mirror"], "sh", "-c", keyless).strip() == "000"
    assert running() == {"resident"}
    plan = play("playbooks/plan.yml").text
    assert "Its last start took" in plan


def test_requests_that_arrive_together_share_one_start(asleep, client, spark):
    def starts():
        return spark.check_output("journalctl -u sparkedge-supervisor").count("one: starting the container")

    before = starts()
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(lambda key: client.chat("one", key), [ALICE, BOB] * 2))
    assert [(reply.status, reply.json()["model"]) for reply in replies] == [(200, "one")] * 4
    assert starts() == before + 1


def test_a_slow_start_goes_on_after_its_request_has_given_up(asleep, play, client, running):
    slow = {"two": {"env": {"STANDIN_FAULT": "slow_start=8"}, "idle_minutes": 0.2}}
    play("site.yml", demand_changes=slow, spark_vllm_wake_seconds=3)
    assert running() == {"resident"}
    reply = client.request("/v1/completions", {"model": "two", "prompt": "a"}, ALICE, ["--include"])
    (wait,) = (line.split()[1] for line in reply.body.lower().splitlines() if line.startswith("retry-after"))
    assert (reply.status, "model_starting" in reply.body, 3 <= int(wait) <= 20) == (503, True, True)
    time.sleep(int(wait))
    assert "two" in running()
    wait_for(lambda: "two" not in running(), "it to stop unused", seconds=40)


def test_a_pause_lasts_until_the_memory_is_free_again(play, client, spark, reboot, running, mark):
    def said(model):
        reply = client.chat(model, ALICE)
        return reply.status, reply.json()["error"]["message"]

    message = 'Back on "Monday", at $9 <b>.'
    play("site.yml")
    notice = "Paused until resume.yml: one, two, resident on spark2."
    assert notice in play("playbooks/pause.yml", spark_vllm_pause_message=message).text
    assert running() == set()
    reboot("spark2")
    play("site.yml")
    assert "Run resume.yml first" in play("site.yml", fails=True, demand_changes={"one": {"env": {"MARK": mark}}}).text
    assert [said("resident"), said("one")] == [(503, message)] * 2
    status = play("playbooks/status.yml").text
    assert "paused since" in status and notice in status and "Every host serves" not in status
    assert running() == set()

    # A floor above the memory stands for other work that holds it.
    settings = json.loads(spark.file("/etc/sparkedge/engines.json").content)
    spark.check_output("echo %s > /etc/sparkedge/engines.json", json.dumps({**settings, "floor_gib": 1000}))
    assert "They stay paused" in play("playbooks/resume.yml", fails=True).text
    spark.check_output("echo %s > /etc/sparkedge/engines.json", json.dumps(settings))
    assert "Paused" not in play("playbooks/resume.yml").text
    assert running() == {"resident"}
    assert client.chat("one", ALICE).status == 200


def test_a_disabled_model_keeps_its_release_and_its_keys(play, client, spark, running):
    assert client.chat("one", BOB).status == 200
    play("site.yml", demand_changes={"one": {"enabled": False}})
    play("playbooks/prune.yml")
    assert (client.chat("one", BOB).status, "one" in running()) == (404, False)
    assert "Pull each image" not in play("site.yml").text
    assert client.chat("one", BOB).status == 200
