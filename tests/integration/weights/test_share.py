"""One node's snapshot, copied by another with the real huggingface_hub."""

import os
import socket
from pathlib import Path

import pytest
import requests

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.weights.cache import RepoCache
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.weights.manifest import snapshot_is_whole
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.weights.share import Share
from lab.system import wait_for

TOKEN = "one-time-token-0123456789"


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def offer(world, port, commit, token=TOKEN, address="127.0.0.1"):
    return Share(address, port, token).open(RepoCache(world.cache, world.repo), commit, check_mode=False)


def test_a_peer_copies_only_that_snapshot_and_only_with_its_token(world, port):
    commit = world.ensure()["commit"]
    endpoint = offer(world, port, commit)["endpoint"]
    assert not offer(world, port, commit)["changed"]
    world.hub.requests.clear()
    assert world.is_faithful(world.ensure(revision=commit, endpoint=endpoint, token=TOKEN, cache=world.folder / "peer"))
    assert not world.hub.requests

    def get(name, token=TOKEN, revision=commit, **headers):
        url = f"{endpoint}/{world.repo}/resolve/{revision}/{name}"
        return requests.get(url, headers={"Authorization": f"Bearer {token}", **headers}, timeout=60)

    assert get("config.json", Range="bytes=2-").content == (world.origin / "config.json").read_bytes()[2:]
    assert get("config.json", token="wrong").status_code == 401
    assert get("config.json", revision="0" * 40).status_code == 404
    assert get("..%2F..%2Frefs%2Fmain").status_code == 404

    offer(world, port, commit, token=f"second-{TOKEN}")
    assert Share("127.0.0.1", port, TOKEN).close(check_mode=False)["changed"]
    assert (get("config.json").status_code, get("config.json", f"second-{TOKEN}").status_code) == (401, 200)
    Share("127.0.0.1", port, f"second-{TOKEN}").close(check_mode=False)
    with pytest.raises(requests.ConnectionError):
        get("config.json")


def test_an_unused_offer_ends_and_damage_on_the_first_node_is_caught(world, port):
    first = world.ensure()
    (Path(first["path"]) / world.shards[0]).write_bytes(bytes(100_000))
    endpoint = offer(world, port, first["commit"])["endpoint"]
    with pytest.raises(SparkedgeError, match="wrong checksum"):
        world.ensure(revision=first["commit"], endpoint=endpoint, token=TOKEN, cache=world.folder / "peer")
    os.utime(Share("127.0.0.1", port, TOKEN).grant, (0, 0))
    wait_for(lambda: not world.processes())


def test_files_that_are_asked_for_later_are_fetched_and_then_shared(world, port):
    """As when `load_format: mistral` is added to a model that two nodes have downloaded."""
    added, include, peer = "consolidated.safetensors", ["consolidated*"], world.folder / "peer"
    world.publish({added: os.urandom(1000)})
    commit = world.ensure()["commit"]
    from_first = {"revision": commit, "endpoint": offer(world, port, commit)["endpoint"], "token": TOKEN, "cache": peer}
    world.ensure(**from_first)

    for cache, arguments in ((world.cache, {}), (peer, from_first)):
        assert snapshot_is_whole(cache, world.repo, commit)
        assert not snapshot_is_whole(cache, world.repo, commit, include)
        result = world.ensure(include=include, **arguments)
        assert result["changed"] and result["downloaded"] == [added]
        assert Path(result["path"], added).read_bytes() == (world.origin / added).read_bytes()
        assert snapshot_is_whole(cache, world.repo, commit, include)
    assert world.transfers().count(added) == 1


def test_refusals(world, port):
    with pytest.raises(SparkedgeError, match="no whole copy"):
        offer(world, port, "0" * 40)
    with pytest.raises(SparkedgeError, match="every network"):
        offer(world, port, "0" * 40, address="0.0.0.0")
    with pytest.raises(SparkedgeError, match="at least 20"):
        offer(world, port, "0" * 40, token="short")
    with pytest.raises(SparkedgeError, match="Address already in use"):
        offer(world, world.hub.server_address[1], world.ensure()["commit"])
