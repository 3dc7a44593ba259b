"""Several models and replicas behind one URL, changed under load."""

import json

import pytest

from lab.system import wait_for

MODELS = {"spark3": {"chat", "embedder"}, "spark4": {"chat", "second"}}


@pytest.fixture
def containers(machine):
    def by_name(host):
        rows = machine(host).check_output("docker ps --format '{{.Names}} {{.ID}}'").splitlines()
        return dict(row.split() for row in rows)

    return by_name


@pytest.fixture(autouse=True)
def every_replica_serves(machine, containers):
    def serves(host):
        names = containers(host)
        ports = [name.rpartition("-")[2] for name in names]
        healthy = all(machine(host).run(f"curl --fail localhost:{port}/health").succeeded for port in ports)
        return healthy and {name.split("-")[1] for name in names} == MODELS[host]

    for host in MODELS:
        machine(host).check_output("systemctl start sparkedge-supervisor")
        wait_for(lambda host=host: serves(host), f"the engines of {host}", seconds=900)


@pytest.fixture
def unchanged(machine, containers):
    """The variables with which site.yml leaves both models as they run now."""
    variables = {}
    for name in containers("spark3"):
        edition = machine("spark3").run("docker exec %s printenv EDITION", name).stdout.strip()
        variables[f"fleet_{name.split('-')[1]}_env"] = {"EDITION": edition} if edition else {}
    return variables


def engine_of(model, containers):
    """The name and the ID of a model's one container."""
    (found,) = (item for item in containers.items() if item[0].startswith(f"sparkedge-{model}-"))
    return found


def test_one_url_serves_both_models(client):
    assert {"chat", "gpt-4o", "embedder"} <= {model["id"] for model in client.request("/v1/models").json()["data"]}
    assert client.chat("gpt-4o").json()["choices"][0]["message"]["content"]
    embedding = client.request("/v1/embeddings", {"input": "A sentence.", "model": "embedder"}).json()
    assert len(embedding["data"][0]["embedding"]) == 384


def test_an_unknown_model_gets_the_known_ones(client):
    reply = client.chat("nobody")
    assert reply.status == 404
    assert "embedder" in reply.json()["error"]["message"]


def test_an_alias_moves_with_no_restart_and_no_lost_request(play, client, containers, unchanged):
    before = {host: containers(host) for host in MODELS}
    with client.no_failed_request("chat:default", "chat:default"):
        play("site.yml", fleet_default="second", **unchanged)
        assert client.chat("default").json()["model"] == "second"
        play("playbooks/rollback.yml", fleet_default="second", **unchanged)
        assert client.chat("default").json()["model"] == "chat"
    assert {host: containers(host) for host in MODELS} == before


def test_the_key_changes_with_no_lost_request(play, client, unchanged, mark):
    old, new, alice = client.engine_key, f"sk-{mark}-{mark}", "sk-alice-only-for-the-lab"
    variables = {**unchanged, "edge_nginx_clients": [{"name": "default"}, {"name": "alice", "key": alice}]}
    play("playbooks/keys.yml", **variables)
    try:
        with client.no_failed_request("chat:chat", "chat:second", "embed:embedder", OPENAI_API_KEY=alice):
            assert "No name has a gap" in play("site.yml", spark_vllm_api_key=new, **variables).text
    finally:
        play("playbooks/keys.yml", edge_nginx_clients=[])
    assert client.engine_key == new
    assert [client.chat("chat", key).status for key in (old, new, None)] == [401, 401, 200]


def test_a_rolling_update_loses_no_request(play, client, containers, unchanged, mark):
    before = {host: containers(host) for host in MODELS}
    with client.no_failed_request("chat:chat", "chat:chat"):
        play("site.yml", spark_vllm_gapless=False, **{**unchanged, "fleet_chat_env": {"EDITION": mark}})
    for host, old in before.items():
        assert engine_of("chat", containers(host))[1] != engine_of("chat", old)[1]
    assert engine_of("embedder", containers("spark3")) == engine_of("embedder", before["spark3"])


def test_a_switch_on_one_host_loses_no_request(play, client, containers, unchanged, mark):
    before = containers("spark3")
    (other_port,) = {"sparkedge-embedder-8001", "sparkedge-embedder-18001"} - before.keys()
    with client.no_failed_request("embed:embedder", "embed:embedder"):
        run = play("site.yml", **{**unchanged, "fleet_embedder_env": {"EDITION": mark}})
    assert "embedder will be replaced with no gap" in run.text
    assert engine_of("embedder", containers("spark3"))[0] == other_port
    assert engine_of("chat", containers("spark3")) == engine_of("chat", before)


def test_an_update_stops_at_the_first_host_that_fails(play, client, containers, unchanged):
    before = {host: containers(host) for host in MODELS}
    broken = {"PYTHONHOME": "/nowhere"}  # Python cannot start
    with client.no_failed_request("chat:chat", "chat:chat"):
        run = play("site.yml", fails=True, **{**unchanged, "fleet_chat_env": broken})
    assert run.count("failed") == {"spark3": 1, "spark4": 0, "edge5": 0}
    assert {host: containers(host) for host in before} == before


def test_an_update_stops_at_a_host_that_is_lost(play, containers, unchanged, mark, tmp_path):
    """What froze one Spark would freeze the next."""
    before = containers("spark4")
    cut = "'-o ControlPath=none -o ProxyCommand=false' if 'at a time' in ansible_play_name else ''"
    lost = tmp_path / "lost.json"
    lost.write_text(json.dumps({"spark": {"hosts": {"spark3": {"ansible_ssh_extra_args": f"{{{{ {cut} }}}}"}}}}))
    change = {**unchanged, "fleet_chat_env": {"EDITION": mark}}
    run = play("site.yml", f"--inventory={lost}", fails=True, **change)
    assert "The connection was lost" in run.text
    assert run.count("failed") == {"spark3": 1, "spark4": 0, "edge5": 0}
    assert containers("spark4") == before


def test_a_dead_replica_is_skipped(machine, client):
    machine("spark4").check_output("systemctl stop sparkedge-supervisor 'sparkedge-engine@*'")
    assert [client.chat("chat").status for _ in range(6)] == [200] * 6
