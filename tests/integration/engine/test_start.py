"""A start, with the stand-in on loopback in place of its container."""

from contextlib import suppress
from dataclasses import replace
from urllib.parse import urlsplit

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent import lifecycle, progress, trace
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.engine import (
    SERVING,
    STARTING,
    Engine,
    known_engines,
)
from tests.integration.engine.test_gate import engine  # noqa: F401
from tests.unit.engine.conftest import make_release, settings  # noqa: F401


@pytest.mark.parametrize(
    ("fault", "is_trial", "opened", "left"),
    [("", False, [[SERVING]], [SERVING]), ("repeat", False, [], []), ("", True, [], [STARTING])],
    ids=["sound", "one token", "a trial"],
)
def test_a_port_opens_only_after_the_gate(
    engine,  # noqa: F811
    make_release,  # noqa: F811
    settings,  # noqa: F811
    tmp_path,
    monkeypatch,
    fault,
    is_trial,
    opened,
    left,
):
    endpoint, seen = engine(fault=fault), []
    for name in ("wait_for_host", "tell_guard", "start_at_boot", "diagnose"):
        monkeypatch.setattr(lifecycle, name, lambda *_: "")
    monkeypatch.setattr(lifecycle, "_launch", lambda engine, *_: engine)
    monkeypatch.setattr(lifecycle, "stop", Engine.forget)
    monkeypatch.setattr(lifecycle, "sync_firewall", lambda _: seen.append([one.stage for one in known_engines()]))
    monkeypatch.setattr(lifecycle, "DEATH_SECONDS", 0)
    for name, value in {"is_alive": lambda _: True, "log": lambda *_: "", "key": endpoint.key}.items():
        monkeypatch.setattr(Engine, name, value)
    monkeypatch.setattr(progress, "PROGRESS_FILE", tmp_path / "progress")
    monkeypatch.setattr(trace, "STARTS", tmp_path)
    monkeypatch.setattr(trace, "TRIALS", tmp_path)

    with suppress(SparkedgeError):
        port = urlsplit(endpoint.url).port
        patient = replace(settings, start_seconds=60, gate_seconds=60)
        lifecycle.start(make_release("m-1"), port, endpoint.key, patient, is_trial)

    assert seen == opened
    assert [one.stage for one in known_engines()] == left
