"""A run on one group alone leaves the other as it is, and keeps the two wired together."""

import pytest


@pytest.mark.parametrize("group", ["spark", "edge"])
def test_a_limited_run_changes_nothing(play, everything, client, groups, group):
    before = everything()
    run = play("site.yml", f"--limit={group}")
    assert run.count("ok")[groups[group][0]] > 0
    assert run.changed == 0
    assert everything() == before
    assert client.chat().status == 200


def test_the_edge_alone_learns_the_sparks_address_and_key(play, edge, client):
    edge.check_output("grep -rlZ vllm_backend /etc/nginx | xargs -0 truncate --size 0")
    assert play("site.yml", "--limit=edge").changed > 0
    assert client.chat().status == 200
