"""A model that spans two hosts starts, fails and recovers as one. Real vLLM serves, and the stand-in fails."""

import functools
import json

import pytest

from lab.system import wait_for
from lab.topology import HOSTS

NODES = ("spark5", "spark6")
STATE = "/var/lib/sparkedge/state.json"


@pytest.fixture(scope="module", autouse=True)
def play(play):
    """A base model, which knows next to nothing and still has to pass the gate."""
    play("site.yml", models_set="cluster")
    return functools.partial(play, models_set="cluster")


@pytest.fixture(scope="module")
def stand_in(play):
    play("site.yml", cluster_stands_in=True)
    return functools.partial(play, cluster_stands_in=True)


@pytest.fixture
def containers(machine):
    return lambda: [machine(node).check_output("docker ps --quiet --filter name=sparkedge-split") for node in NODES]


@pytest.fixture
def releases(machine):
    return lambda: [json.loads(machine(node).file(STATE).content)["current"] for node in NODES]


def fabric_address(host):
    return json.loads(host.check_output("ip -json -4 address show fabric0"))[0]["addr_info"][0]["local"]


def test_both_ranks_serve_one_answer(client, machine, containers):
    assert client.chat("split").json()["choices"][0]["message"]["content"].strip()
    for rank, (node, container) in enumerate(zip(NODES, containers())):
        command = " ".join(json.loads(machine(node).check_output("docker inspect %s", container))[0]["Config"]["Cmd"])
        assert f"--node-rank {rank}" in command
        assert "--tensor-parallel-size 2" in command
        assert ("--headless" in command) == (rank == 1)


def test_the_ranks_talk_over_the_fabric_alone(machine):
    leader, follower = map(machine, NODES)
    peers = follower.check_output("ss --no-header --numeric --tcp state established")
    assert fabric_address(leader) in peers
    assert HOSTS["spark5"].address() not in peers


def test_the_fabric_admits_only_the_group_and_ssh(machine):
    leader, follower = map(machine, NODES)
    address = fabric_address(leader)
    stranger = f"{address.rpartition('.')[0]}.200"
    connect = "import socket, sys; socket.create_connection((sys.argv[1], int(sys.argv[2])), 3, (sys.argv[3], 0))"

    def reaches(port, source):
        return follower.run("python3 -c %s %s %s %s", connect, address, str(port), source).succeeded

    follower.check_output(f"ip address add {stranger}/32 dev fabric0")
    try:
        assert reaches(8790, fabric_address(follower))
        assert reaches(22, stranger)
        assert not reaches(8790, stranger)
        assert not reaches(29501, stranger)
    finally:
        follower.check_output(f"ip address del {stranger}/32 dev fabric0")


def test_the_follower_got_its_weights_from_the_leader(play, machine):
    """With the Hub out of the follower's reach, lost weights still come back."""
    follower = machine("spark6")
    weights = "/srv/huggingface/hub/models--distilbert--distilgpt2/snapshots/*/model.safetensors"
    block = f"ip daddr {HOSTS['mirror'].address()} tcp dport 8080 reject"
    follower.check_output(f"rm $(readlink -f {weights})")
    follower.check_output(
        "nft %s", f"table inet nohub {{ chain out {{ type filter hook output priority 0; {block}; }}; }}"
    )
    try:
        play("site.yml", "--limit=spark")
    finally:
        follower.check_output("nft delete table inet nohub")
    assert len({machine(node).check_output(f"sha256sum {weights}") for node in NODES}) == 1


def test_preflight_names_what_would_hang_a_start(play, machine, containers):
    before = containers()
    assert "fall back to TCP" in play("site.yml", fails=True, spark_vllm_allow_tcp=False).text
    assert "spark6 is not in this run" in play("site.yml", "--limit=spark5", fails=True).text
    assert containers() == before


def test_the_group_recovers_after_a_rank_is_killed(stand_in, client, machine, containers):
    before = containers()
    machine("spark6").check_output("docker kill %s", before[1])
    wait_for(lambda: containers()[0] != before[0], "the leader to notice", seconds=60)
    wait_for(lambda: client.chat("split").status == 200, "the group to serve again", seconds=900)
    assert all(new not in ("", old) for new, old in zip(containers(), before))


def test_the_group_rolls_back_as_one(stand_in, client, releases):
    before = releases()
    run = stand_in("site.yml", fails=True, cluster_env={"STANDIN_FAULT": "exit"}, spark_vllm_memory_wait_seconds=20)
    assert "The last good deployment is serving" in run.text
    assert releases() == before
    wait_for(lambda: client.chat("split").status == 200, "an answer")


def test_the_group_goes_back_on_purpose_and_stays_there(stand_in, client, releases, containers, mark):
    before, change = releases(), {"cluster_env": {"MARK": mark}}
    stand_in("site.yml", **change)
    wait_for(lambda: all(new != old for new, old in zip(releases(), before)), "both ranks to keep the new release")
    stand_in("playbooks/rollback.yml")
    assert releases() == before
    running = containers()
    assert "was rolled back from" in stand_in("site.yml", **change).text
    assert (releases(), containers()) == (before, running)
    assert client.chat("split").status == 200
