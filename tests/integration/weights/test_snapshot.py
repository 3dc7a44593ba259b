"""Pinning, repair and refusals, with the real huggingface_hub against a Hub on loopback."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.weights.info import model_info
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.weights.manifest import snapshot_is_whole
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.weights.prune import prune_snapshots


def python(world, code):
    env = {**os.environ, "HF_ENDPOINT": world.hub.url, "HF_HUB_CACHE": str(world.cache), "DO_NOT_TRACK": "1"}
    argv = [sys.executable, "-c", f"from huggingface_hub import snapshot_download; {code}"]
    return subprocess.run(argv, env=env, capture_output=True, text=True, check=True).stdout.strip()


def fill_by_hand(world):
    snapshot = Path(python(world, f"print(snapshot_download({world.repo!r}))"))
    world.transfers()
    return snapshot


def flip_a_byte(path):
    content = path.read_bytes()
    path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))


def test_fetches_what_vllm_loads_and_then_needs_no_network(world):
    first = world.ensure()
    assert first["changed"] and world.is_faithful(first)
    assert sorted(path.name for path in Path(first["path"]).iterdir()) == first["downloaded"] == sorted(world.loaded)
    assert world.transfers() == list(world.shards)

    second = world.ensure(python="/no/python")
    info = model_info(world.repo, endpoint=world.hub.url, cache_dir=world.cache)
    assert (second["changed"], second["path"]) == (False, first["path"])
    assert (info["commit"], info["download_gib"]) == (first["commit"], 0)
    assert not world.hub.requests
    assert python(world, f"print(snapshot_download({world.repo!r}, local_files_only=True))") == first["path"]


def test_stays_at_its_commit_until_asked_and_prunes_the_old_one(world):
    old = world.ensure()
    world.publish({world.shards[1]: b"retrained"})
    assert world.ensure()["commit"] == old["commit"]
    world.transfers()

    new = world.ensure(update=True)
    assert new["changed"] and new["commit"] != old["commit"]
    assert world.transfers() == [world.shards[1]]
    assert world.ensure()["commit"] == new["commit"]

    keep = {(world.repo, new["commit"])}
    assert prune_snapshots(world.cache, keep, check_mode=True) == [f"{world.repo}@{old['commit']}"]
    assert snapshot_is_whole(world.cache, world.repo, old["commit"])
    prune_snapshots(world.cache, keep, check_mode=False)
    assert not Path(old["path"]).exists() and world.is_faithful(new)
    assert len(list(world.cache.glob("*/blobs/*"))) == len(world.loaded)
    prune_snapshots(world.cache, set(), check_mode=False)
    assert not list(world.cache.rglob("models--*"))


def test_a_download_by_commit_loads_with_no_network(world):
    """NVIDIA-NeMo/Megatron-Bridge#6104"""
    commit = model_info(world.repo, endpoint=world.hub.url, cache_dir=world.cache)["commit"]
    assert not world.cache.exists()
    result = world.ensure(revision=commit)
    world.fault(down=True)
    assert world.is_faithful(world.ensure(revision=commit))
    offline = f"print(snapshot_download({world.repo!r}, revision={commit!r}, local_files_only=True))"
    assert python(world, offline) == result["path"]


def test_repairs_by_size_always_and_by_hash_on_request(world):
    snapshot = Path(world.ensure()["path"])
    (snapshot / world.shards[0]).write_bytes(b"")
    (snapshot / "tokenizer.json").resolve().unlink()
    flip_a_byte(snapshot / world.shards[1])
    flip_a_byte(snapshot / "config.json")
    assert not snapshot_is_whole(world.cache, world.repo, snapshot.name)

    assert world.ensure()["downloaded"] == [world.shards[0], "tokenizer.json"]
    assert world.ensure(verify=True, check_mode=True)["downloaded"] == ["config.json", world.shards[1]]
    repaired = world.ensure(verify=True)
    assert repaired["changed"] and repaired["downloaded"] == ["config.json", world.shards[1]]
    assert world.is_faithful(repaired)
    assert not world.ensure(verify=True)["changed"]


def test_a_filled_cache_is_used_as_it_is_and_never_pruned(world):
    snapshot = fill_by_hand(world)
    shutil.copytree(world.origin, world.origin.with_name("tiny@old"))
    world.publish({world.shards[1]: b"retrained"})
    result = world.ensure()
    assert (result["changed"], result["path"], world.transfers()) == (False, str(snapshot), [])
    assert snapshot_is_whole(world.cache, world.repo, snapshot.name)
    assert prune_snapshots(world.cache, set(), check_mode=False) == []


def test_a_filled_cache_works_with_the_hub_away(world, no_pauses):
    snapshot = fill_by_hand(world)
    world.fault(down=True)
    assert model_info(world.repo, endpoint=world.hub.url, cache_dir=world.cache)["commit"] == snapshot.name
    result = world.ensure()
    assert world.is_faithful(result) and "checked against itself" in result["warnings"][0]
    with pytest.raises(SparkedgeError, match="HTTP 503"):
        world.ensure(update=True)
    flip_a_byte(snapshot / world.shards[1])
    world.fault()
    assert world.ensure(verify=True)["downloaded"] == [world.shards[1]]


def test_a_cache_with_one_of_two_shards_is_refused_or_repaired(world, no_pauses):
    """huggingface/huggingface_hub#3007"""
    shard = fill_by_hand(world) / world.shards[1]
    shard.resolve().unlink()
    shard.unlink()
    world.fault(down=True)
    with pytest.raises(SparkedgeError, match=f"lacks {world.shards[1]}.*cannot be repaired"):
        world.ensure()
    world.fault()
    assert world.is_faithful(world.ensure())
    assert world.transfers() == [world.shards[1]]
    assert prune_snapshots(world.cache, set(), check_mode=False) == []


def test_a_repair_leaves_the_shared_store_alone(world):
    blob = (fill_by_hand(world) / world.shards[1]).resolve()
    shared = world.cache / "blobs" / "ab" / ("ab" * 32)
    shared.parent.mkdir(parents=True)
    blob.rename(shared)
    blob.symlink_to(shared)
    flip_a_byte(shared)
    assert world.is_faithful(world.ensure()) and shared.exists()


def test_include_adds_files_to_a_whole_snapshot(world):
    world.ensure()
    assert world.ensure(include=["original/*"])["downloaded"] == ["original/model.safetensors"]
    assert not world.ensure()["changed"]


def test_a_listing_of_several_pages_is_read_to_its_end(world):
    world.publish({f"assets/{number}.png": b"" for number in range(120)})
    assert world.ensure(check_mode=True)["downloaded"] == sorted(world.loaded)


def test_check_mode_predicts_and_writes_nothing(world):
    assert world.ensure(check_mode=True, python="/no/python")["changed"]
    assert list(world.folder.iterdir()) == [world.folder / "hub"] and not world.transfers()


@pytest.mark.parametrize("check_mode", [False, True])
@pytest.mark.parametrize(
    ("faults", "arguments", "message"),
    [
        ({"gated": True}, {}, "is gated. Accept its licence at https://huggingface.co/acme/tiny, then set `token`"),
        ({"gated": True}, {"token": "hf_canary"}, "is gated, and the token's account has not been granted access"),
        ({"token": "hf_right"}, {"token": "hf_canary"}, "rejected the Hugging Face token"),
        ({}, {"repo": "acme/tinny"}, "acme/tinny was not found .* spelling"),
        ({}, {"repo": "acme/tinny", "token": "hf_canary"}, "acme/tinny was not found .* spelling"),
        ({}, {"revision": "mian"}, "has no revision 'mian'"),
        ({"throttled": -1}, {}, "HTTP 429"),
    ],
)
def test_a_refusal_has_one_message_and_comes_first(world, no_pauses, faults, arguments, message, check_mode):
    """huggingface/huggingface_hub#2844"""
    world.fault(**faults)
    with pytest.raises(SparkedgeError, match=message) as refusal:
        world.ensure(check_mode=check_mode, **arguments)
    assert "canary" not in str(refusal.value) and not world.cache.exists()


def test_a_short_rate_limit_is_waited_out(world):
    world.fault(throttled=1)
    assert world.ensure(check_mode=True)["changed"]


def test_disk_space_is_checked_first(world, monkeypatch):
    """huggingface/huggingface_hub#2742"""
    usage = shutil.disk_usage(world.folder)._replace(free=1024**2)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    with pytest.raises(SparkedgeError, match=r"Not enough disk space .* needs 3\.1 MiB .* has 1\.0 MiB free"):
        world.ensure()
    assert not world.transfers() and not world.cache.exists()


def test_an_interpreter_without_the_library_is_named(world):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", world.folder / "bare"], check=True)
    with pytest.raises(SparkedgeError, match="bare/bin/python has no huggingface_hub"):
        world.ensure(python=str(world.folder / "bare/bin/python"))
    with pytest.raises(SparkedgeError, match="/no/python cannot be run"):
        world.ensure(python="/no/python")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can write as another user")
@pytest.mark.parametrize("with_locks_of_roots", [False, True])
def test_another_users_cache_keeps_its_owner(world, with_locks_of_roots):
    """kharkevich-engineering-lab/spark-pulse#108"""
    home = world.folder / "alice"
    cache = home / ".cache/huggingface/hub"
    (cache / ".locks" if with_locks_of_roots else home).mkdir(parents=True)
    for path in (home, *home.rglob("[!.]*"), *home.glob(".cache")):
        os.chown(path, 4321, 4322)
    world.ensure(cache=cache)
    assert {(path.lstat().st_uid, path.lstat().st_gid) for path in home.rglob("*")} == {(4321, 4322)}
