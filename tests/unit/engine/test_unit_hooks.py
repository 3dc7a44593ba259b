"""Why a unit did not start. The hook runs in a process of its own, whose output systemd discards."""

from contextlib import suppress
from subprocess import CompletedProcess

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent import diagnosis, unit_hooks
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.engine import Engine

ENGINE = Engine("qwen3.6", 8000, "qwen3.6-1", "digest")


@pytest.fixture
def failure(make_release, settings, monkeypatch):
    def start(compose_error="", has_guard=True, reaches_hook=True):
        def compose(*argv, timeout):
            raise SparkedgeError(compose_error)

        def systemctl(*arguments):
            if reaches_hook:
                with suppress(SparkedgeError):
                    unit_hooks.admit(ENGINE, settings)
            raise SparkedgeError("The control process exited with error code.")

        monkeypatch.setattr(unit_hooks, "run", compose)
        monkeypatch.setattr(unit_hooks, "systemctl", systemctl)
        monkeypatch.setattr(unit_hooks, "is_running", lambda unit: has_guard)
        with pytest.raises(SparkedgeError) as error:
            unit_hooks.start_unit(ENGINE)
        return str(error.value)

    monkeypatch.setattr(unit_hooks, "sync_firewall", print)
    monkeypatch.setattr(unit_hooks, "read_key", lambda: "the-key")
    monkeypatch.setattr(unit_hooks, "journal", lambda unit: "Failed to locate executable")
    return start


def test_each_start_gives_its_own_reason(failure):
    assert failure("unexpected character in VLLM_API_KEY=the-key") == "unexpected character in VLLM_API_KEY=********"
    assert "without the memory guard" in failure(has_guard=False)
    assert failure(reaches_hook=False).endswith("error code.\nFailed to locate executable")


def test_a_container_that_was_never_made_gets_advice_too(monkeypatch):
    monkeypatch.setattr(diagnosis, "attempt", lambda *argv, timeout: CompletedProcess(argv, 1, "", "No such object"))
    monkeypatch.setattr(diagnosis, "read_incidents", lambda since: [])
    assert "mounts /srv/qwen, which" in diagnosis.diagnose(ENGINE, "bind source path does not exist: /srv/qwen")
