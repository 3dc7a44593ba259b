"""Repositories that hold a tokenizer or an adapter."""

from pathlib import Path

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.weights.info import model_info
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.weights.manifest import snapshot_is_whole
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.weights.prune import prune_snapshots


def info(world, kind):
    return model_info(world.repo, endpoint=world.hub.url, cache_dir=world.cache, kind=kind)


def test_a_tokenizer_comes_without_weights_until_the_model_is_wanted_too(world):
    assert info(world, "tokenizer")["files"] == ["config.json", "tokenizer.json"]
    result = world.ensure(with_weights=False)
    assert (Path(result["path"]) / "tokenizer.json").exists() and world.transfers() == []
    assert snapshot_is_whole(world.cache, world.repo, result["commit"], with_weights=False)
    assert not snapshot_is_whole(world.cache, world.repo, result["commit"])
    assert info(world, "model")["checkpoint_gib"] > 0

    assert world.is_faithful(world.ensure())
    assert not world.ensure(with_weights=False, verify=True)["changed"]
    assert snapshot_is_whole(world.cache, world.repo, result["commit"])
    prune_snapshots(world.cache, set(), check_mode=False)
    assert not Path(result["path"]).exists()


def test_an_adapter_is_told_from_a_model(world):
    with pytest.raises(SparkedgeError, match="If it is a whole model"):
        info(world, "adapter")
    for name in world.loaded:
        (world.origin / name).unlink()
    world.publish({"adapter_model.bin": b"weights", "adapter_config.json": b'{"peft_type": "LORA", "r": 64}'})
    assert info(world, "adapter")["model_config"]["r"] == 64
    with pytest.raises(SparkedgeError, match="list it in its model's `adapters`"):
        info(world, "model")
    world.publish({"adapter_config.json": b'{"peft_type": "IA3"}'})
    with pytest.raises(SparkedgeError, match="serves only LoRA"):
        info(world, "adapter")
