"""A fleet that a killed run has left on two deployments."""

import json


def test_the_status_tells_a_split_fleet_and_a_rollback_joins_it(groups, machine, play, play_and_kill, mark):
    def releases():
        return [
            json.loads(machine(host).file("/var/lib/sparkedge/state.json").content)["current"]
            for host in groups["spark"]
        ]

    play("site.yml")
    before = releases()
    renamed = {host: [{"name": "third", "aliases": ["default"], "env": {"MARK": mark}}] for host in groups["spark"]}
    play_and_kill("site.yml", {"soak_models": renamed, "soak_limit": "third"}, ("Prove the path", 0))
    said = play("playbooks/status.yml", fails=True).text
    assert "The fleet is split" in said
    assert "are not what the Sparks serve" in said
    play("playbooks/rollback.yml")
    assert releases() == before
    assert "on every host" in play("playbooks/status.yml").text
