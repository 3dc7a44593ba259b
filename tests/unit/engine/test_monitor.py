"""What the monitor does to an engine's record, with the engine and the firewall stood in for."""

import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent import engine, monitor
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.engine import Engine, find_engine
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.state import State


class Detector:
    is_suspect = is_idle = is_in_use = hung = False
    metrics = ""

    def is_hung(self, *_):
        return self.hung


@pytest.fixture
def host(make_release, monkeypatch):
    detector = Detector()
    detector.incidents, detector.alive = [], True
    monkeypatch.setattr(monitor, "HangDetector", lambda *_: detector)
    monkeypatch.setattr(monitor, "record", lambda kind, *_, **__: detector.incidents.append(kind))
    for name in ("diagnose", "make_room", "sync_firewall"):
        monkeypatch.setattr(monitor, name, lambda *_: "")
    monkeypatch.setattr(Engine, "is_alive", lambda _: detector.alive)
    monkeypatch.setattr(engine, "read_key", lambda *_: "key")
    Engine("chat", 8000, make_release("chat-1").id, "key", engine.SERVING).saved()
    return detector


def stage_after_a_look(settings):
    monitor.Monitor().step(settings)
    return find_engine("chat-8000").stage


def test_a_suspected_replica_is_out_of_service_until_it_shows_life(host, settings):
    replicated = replace(settings, replicated=["chat"])
    host.is_suspect = True
    assert stage_after_a_look(settings) == engine.SERVING
    assert stage_after_a_look(replicated) == engine.SUSPECTED
    host.is_suspect = False
    assert stage_after_a_look(replicated) == engine.SERVING
    assert host.incidents == []


def test_a_death_is_recorded_once(host, settings):
    host.alive = False
    assert [stage_after_a_look(settings), stage_after_a_look(settings)] == [engine.FAILED] * 2
    assert host.incidents == ["crash"]


def test_an_engine_that_a_switch_stops_meanwhile_is_no_incident(host, settings, monkeypatch):
    host.alive = False
    monkeypatch.setattr(monitor, "diagnose", lambda found, _: found.forget())
    monitor.Monitor().step(settings)
    assert (find_engine("chat-8000"), host.incidents) == (None, [])


@pytest.mark.parametrize(
    ("sign", "stage"),
    [("hung", engine.FAILED), ("is_idle", engine.FAILED), ("is_in_use", engine.DRAINING)],
    ids=["the engine hangs", "only its request does", "a long stream"],
)
def test_an_engine_that_makes_way_is_ended_once_nothing_advances(
    host, make_release, settings, monkeypatch, sign, stage
):
    State([make_release("chat-1", on_demand=True).id]).save()
    find_engine("chat-8000").move_to(engine.DRAINING)
    setattr(host, sign, True)
    watcher = monitor.Monitor()
    watcher.step(settings)
    assert find_engine("chat-8000").stage == (engine.FAILED if sign == "hung" else engine.DRAINING)
    later = time.monotonic() + settings.hang_seconds + 1
    monkeypatch.setattr(monitor, "time", SimpleNamespace(monotonic=lambda: later))
    watcher.step(settings)
    assert find_engine("chat-8000").stage == stage
    assert host.incidents == ["hang"] * (stage == engine.FAILED)


@pytest.mark.parametrize(
    ("is_idle", "verdicts", "incidents"),
    [(True, ["bad", "bad", "bad"], ["nonsense"]), (True, ["bad", "", "bad"], []), (False, ["bad"] * 3, [])],
    ids=["twice in a row", "now and then", "busy"],
)
def test_an_idle_engine_fails_at_its_second_nonsense(host, settings, monkeypatch, is_idle, verdicts, incidents):
    host.is_idle, watcher, found = is_idle, monitor.Monitor(), iter(verdicts)
    monkeypatch.setattr(monitor, "find_nonsense", lambda *_: next(found))
    for _ in verdicts:
        watcher.step(replace(settings, hang_seconds=0))
    assert host.incidents == incidents


@pytest.mark.parametrize(("meanwhile", "then"), [("suspected", "draining"), ("failed", "failed")])
def test_an_engine_that_fails_just_before_its_drain_stays_failed(make_release, meanwhile, then):
    engine = Engine("chat", 8000, "chat-1", "", "serving").saved()
    engine.move_to(meanwhile)
    engine.drain()
    assert find_engine(engine.instance).stage == then


def test_the_load_is_the_engine_s_own_and_goes_when_it_falls_silent(host, settings, monkeypatch):
    watcher = monitor.Monitor()
    for second, written in ((100, 500), (104, 620)):
        monkeypatch.setattr(time, "monotonic", lambda second=second: second)
        figures = {"num_requests_running": 2, "num_requests_waiting": 1, "num_requests_waiting_by_reason": 7}
        figures["generation_tokens_total"] = written
        host.metrics = "".join(f'vllm:{name}{{engine="0"}} {value:e}\n' for name, value in figures.items())
        watcher.step(settings)
    assert watcher.loads() == {"chat-8000": {"running": 2, "waiting": 1, "tokens_per_second": 30}}
    host.metrics = ""
    watcher.step(settings)
    assert watcher.loads() == {}
