"""While one replica can serve or wake, a request is answered. A Spark that is rebuilt catches up from the other."""

import json

import pytest

from lab import hosts
from lab.system import wait_for
from lab.topology import HOSTS

SPARKS = ("spark2", "spark6")
ALICE = "sk-alice-only-for-the-lab"


@pytest.fixture
def marks(machine):
    """Which of a test's releases each Spark's engine is, or None where none runs."""

    def of(name):
        ids = machine(name).check_output("docker ps --quiet")
        if not ids:
            return None
        variables = json.loads(machine(name).check_output("docker inspect %s", ids))[0]["Config"]["Env"]
        return dict(item.split("=", 1) for item in variables).get("MARK", "")

    return lambda: list(map(of, SPARKS))


def marked(mark, **keys):
    return {"replicas_change": {"env": {"MARK": mark}, **keys}}


def rebuild(name):
    hosts.remove([HOSTS[name]])
    hosts.up([HOSTS[name]])


def test_a_rebuilt_spark_gets_its_releases_from_the_other(play, client, marks, mark):
    play("site.yml", **marked(mark))
    rebuild("spark6")
    play("site.yml", **marked(mark))
    assert marks() == [mark, mark]
    play("playbooks/rollback.yml")
    assert marks() == ["", ""]

    # Now the other way round. A key's priority is no change of the entry, so that stays rejected.
    rebuild("spark6")
    run = play("site.yml", **marked(mark), edge_nginx_clients=[{"name": "alice", "key": ALICE, "priority": "high"}])
    assert "was rolled back from" in run.text
    assert marks() == ["", ""]
    assert "on every host" in play("playbooks/status.yml").text
    assert client.chat("small", ALICE).status == 200


def test_a_change_beside_a_paused_replica_announces_its_gap(play, machine, mark):
    play("playbooks/pause.yml", "--limit=spark6,edge")
    try:
        assert "Clients get 503 for small" in play("site.yml", "--limit=spark2,edge", **marked(mark)).text
    finally:
        play("playbooks/resume.yml")


def test_where_one_replica_cannot_start_the_other_wakes(play, machine, client, marks, mark):
    """The edge asks the same Spark first each time, so each takes its turn to fail."""
    play(
        "site.yml",
        **marked(mark, on_demand=True, idle_minutes=0.1),
        edge_nginx_clients=[{"name": "alice", "key": ALICE}],
    )
    faults = "/var/cache/sparkedge/compiled/*"
    for broken in SPARKS:
        wait_for(lambda: marks() == [None, None], "both to sleep")
        machine(broken).check_output(f'for cache in {faults}; do echo exit=0.1 > "$cache/standin-fault"; done')
        try:
            assert client.chat("small", ALICE).status == 200
        finally:
            machine(broken).check_output(f"rm {faults}/standin-fault")
    assert any(machine(name).run("ls /var/lib/sparkedge/incidents/*-crash.json").succeeded for name in SPARKS)
