"""One run at a time changes a Spark."""

import socket
import subprocess
import threading

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared import run_lock
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.plugin_utils._runs import has_ended


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(run_lock, "LOCK_FILE", tmp_path / "lock.json")
    monkeypatch.setattr(run_lock, "LEASE_SECONDS", 2)

    def named(name):
        monkeypatch.setenv(run_lock.VARIABLE, name)
        return run_lock

    return named


def test_the_second_run_gets_the_lock_only_when_the_first_has_freed_it(run):
    assert (run("first").take([]), run("first").take([]), run("second").take([])) == ("", "", "first")
    run("second").release()
    assert run("second").take([]) == "first"
    run("first").release()
    assert run("second").take([]) == ""


def test_a_lock_lapses_unless_it_is_renewed(run):
    run("first").take([])
    threading.Timer(0.2, run_lock.Lock("first", run_lock.time.monotonic() + 0.2).save).start()
    assert run("second").watch() == ("first", True)
    assert run("second").watch() == ("first", False)


def test_a_run_that_was_taken_for_dead_cannot_go_on(run):
    run("first").take([])
    assert run("second").take(["first"]) == ""
    run("second").renew()
    run("second").release()
    run("status").renew()
    with pytest.raises(SparkedgeError, match="another run took its place"):
        run("first").renew()


def test_a_damaged_lock_is_free(run):
    run_lock.LOCK_FILE.write_text("")
    assert run("first").take([]) == ""


def test_only_a_process_of_this_controller_is_known_to_have_ended():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        name = f"{socket.gethostname()}:{process.pid}:0"
        assert not has_ended(name)
    assert has_ended(name)
    assert not has_ended(f"elsewhere:{process.pid}:0")
