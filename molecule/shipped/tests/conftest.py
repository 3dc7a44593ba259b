import functools

import pytest


@pytest.fixture
def tear_down(play):
    """No single run may change both the engine key and the models, and an edge keeps its clients unless told."""
    return functools.partial(play, "playbooks/teardown.yml", edge_nginx_remove_keys=True)
