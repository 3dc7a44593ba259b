"""Two replicas, of which one is lost, paused, dead or rebuilt."""

import json

import pytest

from lab import hosts
from lab.topology import HOSTS

SPARKS = ("spark7", "spark4")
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


def marked(mark):
    model = {"name": "first", "aliases": ["default"], "env": {"MARK": mark}}
    return {"soak_models": {host: [model] for host in SPARKS}, "spark_vllm_gapless": False}


@pytest.fixture(scope="module", autouse=True)
def replicated(play):
    play("site.yml", **marked("replica"))


def test_an_update_stops_at_a_host_that_is_lost(play, marks, mark, tmp_path):
    """What froze one Spark would freeze the next."""
    before, lost = marks(), tmp_path / "lost.json"
    cut = "'-o ControlPath=none -o ProxyCommand=false' if 'one Spark:' in __sparkedge_step.title | default('') else ''"
    lost.write_text(json.dumps({"spark": {"hosts": {"spark7": {"ansible_ssh_extra_args": f"{{{{ {cut} }}}}"}}}}))
    run = play("site.yml", f"--inventory={lost}", fails=True, **marked(mark))
    assert "The connection was lost" in run.text and "Every Spark is back" in run.text
    assert run.count("failed") == {"spark7": 1, "spark4": 0, "edge7": 0}
    assert marks() == before


def test_a_paused_replica_is_skipped_and_a_change_beside_it_announces_its_gap(play, client, mark):
    play("playbooks/pause.yml", "--limit=spark4,edge")
    try:
        assert [client.chat("first", ALICE).status for _ in range(4)] == [200] * 4
        assert "Clients get 503 for first" in play("site.yml", "--limit=spark7,edge", **marked(mark)).text
    finally:
        play("playbooks/resume.yml")


def test_a_rebuilt_spark_gets_the_earlier_release_from_the_other(play, client, marks, mark):
    play("site.yml", **marked("replica"))
    play("site.yml", **marked(mark))
    hosts.remove([HOSTS["spark4"]])
    hosts.up([HOSTS["spark4"]])
    play("playbooks/rollback.yml")
    assert marks() == ["replica", "replica"]
    assert "on every host" in play("playbooks/status.yml").text
    assert client.chat("first", ALICE).status == 200
