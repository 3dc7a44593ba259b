import pytest


@pytest.fixture
def tear_down(play, spark):
    """Remove the deployment, if there is one. No single run may change both its engine key and its models."""

    def run():
        if spark.file("/var/lib/sparkedge/state.json").exists:
            play("playbooks/teardown.yml", edge_nginx_remove_keys=True)

    return run
