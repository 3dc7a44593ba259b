"""A pause ends when the memory is back, which a GPU's driver gives up long after the engine has ended."""

from dataclasses import replace

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent import pauses, readiness
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.engine import SERVING, Engine
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.state import State
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.deploy import pausing


@pytest.fixture
def memory(make_release, settings, monkeypatch, tmp_path):
    memory = {"MemTotal": 120.0, "MemAvailable": 16.0}
    for module in (pausing, readiness):
        monkeypatch.setattr(module, "read_meminfo", lambda: memory)
    monkeypatch.setattr(readiness, "SETTLE_SECONDS", 0)
    monkeypatch.setattr(pauses, "PAUSES_FILE", tmp_path / "pauses.json")
    monkeypatch.setattr(pausing, "make_room", lambda: None)
    monkeypatch.setattr(pausing, "needed_settings", lambda: replace(settings, memory_wait_seconds=300))
    State([make_release("chat-1", budget_gib=96).id]).save()
    return memory


@pytest.fixture
def settle(memory):
    """Once the model is paused and its engine has ended."""
    engine = Engine("chat", 8000, "chat-1", "", SERVING).saved()
    expected = pausing.pause("", None, False)["expected_gib"]
    engine.forget()
    return lambda **more: pausing.settle("", expected, wait=0, **more)


def test_it_waits_for_the_memory_and_says_how_much_is_free(memory, settle):
    waiting = settle()
    assert (waiting["finished"], waiting["progress"]) == (False, "waiting for the memory: 16.0 of 120.0 GiB is free")
    memory["MemAvailable"] = 110.0
    assert settle(**waiting["rejoin"]) == {"changes": ["110.0 of 120.0 GiB is free."], "warnings": []}


def test_the_wait_has_a_limit_and_then_says_what_is_still_held(settle):
    ended = settle(deadline=settle()["rejoin"]["deadline"] - 300)
    assert "finished" not in ended
    assert "only 16.0 of 120.0 GiB is free, not 88.0" in ended["warnings"][0]
