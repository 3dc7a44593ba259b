"""Several models and replicas behind one URL, changed under load."""

import json
from contextlib import contextmanager

import pytest

# Two users who never retry, until the input closes or half an hour is over.
LOAD = """
import collections, json, sys, threading, time
from openai import OpenAI

api, outcomes, deadline = OpenAI(max_retries=0), collections.Counter(), time.monotonic() + 1800
done = threading.Event()

def chat():
    messages = [{"role": "user", "content": "Hello."}]
    chunks = api.chat.completions.create(model="chat", messages=messages, max_tokens=3, stream=True)
    assert any(chunk.choices and chunk.choices[0].finish_reason for chunk in chunks), "cut off"

def embed():
    assert api.embeddings.create(model="embedder", input="Hello.").data[0].embedding

def use(request):
    while not done.wait(0.5) and time.monotonic() < deadline:
        try:
            request()
            outcomes["ok"] += 1
        except Exception as error:
            outcomes[repr(error)] += 1

users = [threading.Thread(target=use, args=(globals()[sys.argv[1]],)) for _ in range(2)]
for user in users:
    user.start()
sys.stdin.read()
done.set()
for user in users:
    user.join()
print(json.dumps(outcomes))
"""


@contextmanager
def no_failed_request(client, kind):
    load = client.start("python3", "-c", LOAD, kind)
    try:
        yield
    finally:
        output, errors = load.communicate("", timeout=300)
    outcomes = json.loads(output or "{}")
    print(f"{kind} under load: {outcomes}")
    assert list(outcomes) == ["ok"], errors
    assert outcomes["ok"] >= 20


@pytest.fixture
def containers(machine):
    def by_name(host):
        rows = machine(host).check_output("docker ps --format '{{.Names}} {{.ID}}'").splitlines()
        return dict(row.split() for row in rows)

    return by_name


def test_one_url_serves_both_models(client):
    assert {"chat", "gpt-4o", "embedder"} <= {model["id"] for model in client.request("/v1/models").json()["data"]}
    assert client.chat("gpt-4o").json()["choices"][0]["message"]["content"]
    embedding = client.request("/v1/embeddings", {"input": "A sentence.", "model": "embedder"}).json()
    assert len(embedding["data"][0]["embedding"]) == 384


def test_an_unknown_model_gets_the_known_ones(client):
    reply = client.chat("nobody")
    assert reply.status == 404
    assert "embedder" in reply.json()["error"]["message"]


def test_a_rolling_update_loses_no_request(play, client, containers):
    before = {host: containers(host) for host in ("spark3", "spark4")}
    with no_failed_request(client, "chat"):
        play("site.yml", spark_vllm_gapless=False, fleet_chat_env={"EDITION": "2"})
    for host, old in before.items():
        assert containers(host)["sparkedge-chat-8000"] != old["sparkedge-chat-8000"]
    assert containers("spark3")["sparkedge-embedder-8001"] == before["spark3"]["sparkedge-embedder-8001"]


def test_a_switch_on_one_host_loses_no_request(play, client, containers):
    chat = containers("spark3")["sparkedge-chat-8000"]
    with no_failed_request(client, "embed"):
        run = play("site.yml", fleet_chat_env={"EDITION": "2"}, fleet_embedder_env={"EDITION": "2"})
    assert "embedder will be replaced with no gap" in run.text
    assert containers("spark3").keys() == {"sparkedge-chat-8000", "sparkedge-embedder-18001"}
    assert containers("spark3")["sparkedge-chat-8000"] == chat


def test_an_update_stops_at_the_first_host_that_fails(play, client, containers):
    before = {host: containers(host) for host in ("spark3", "spark4")}
    broken = {"EDITION": "3", "PYTHONHOME": "/nowhere"}  # Python cannot start
    with no_failed_request(client, "chat"):
        run = play("site.yml", fails=True, fleet_chat_env=broken, fleet_embedder_env={"EDITION": "2"})
    assert run.count("failed") == {"spark3": 1, "spark4": 0, "edge5": 0}
    assert {host: containers(host) for host in before} == before


def test_an_update_and_a_rollback_stop_at_a_host_that_is_lost(play, containers, tmp_path):
    """What froze one Spark would freeze the next."""
    before = containers("spark4")
    cut = "'-o ControlPath=none -o ProxyCommand=false' if 'at a time' in ansible_play_name else ''"
    lost = tmp_path / "lost.json"
    lost.write_text(json.dumps({"spark": {"hosts": {"spark3": {"ansible_ssh_extra_args": f"{{{{ {cut} }}}}"}}}}))
    for playbook in ("site.yml", "playbooks/rollback.yml"):
        run = play(playbook, f"--inventory={lost}", fails=True, fleet_embedder_env={"EDITION": "2"})
        assert run.count("unreachable")["spark3"] == 1
        assert "spark4" not in run.output.partition("at a time")[2].partition("PLAY RECAP")[0]
        assert containers("spark4") == before


def test_a_dead_replica_is_skipped(machine, client):
    machine("spark4").check_output("systemctl stop sparkedge-supervisor 'sparkedge-engine@*'")
    assert [client.chat("chat").status for _ in range(6)] == [200] * 6
