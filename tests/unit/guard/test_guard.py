"""The guard's decisions, look by look, on a replayed meminfo. Real cgroups are in tests/integration/guard."""

import json
import os
import re
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.guard import incidents
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.guard.evidence import (
    Consumer,
    describe,
    largest_consumers,
)
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.guard.gauge import Gauge, Sample
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.guard.guard import Guard
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.guard.tripwire import Tripwire
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.guard.victims import Victim
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.guard.workloads import (
    Workload,
    register,
    registered,
    unregister,
)

CONTAINER = "a" * 64


class SlowToDie:
    """A cgroup whose process stays after the kill, as one does while the GPU driver frees its memory."""

    def __init__(self, name, pid, killed):
        self.pids = lambda: {pid}
        self.kill = lambda: killed.append(name)


class Host:
    def __init__(self, folder, *names):
        self.meminfo, self.folder, self.killed = folder / "meminfo", folder / "incidents", []
        self.victims = [Victim(name, "engine", SlowToDie(name, -n, self.killed)) for n, name in enumerate(names, 1)]
        self.guard = Guard(Gauge(self.meminfo), 6, 121.7, lambda: self.victims, self.folder)

    def replay(self, *levels):
        for gib in levels:
            self.meminfo.write_text(f"MemTotal: 127611699 kB\nMemFree: 1024 kB\nMemAvailable: {gib * 2**20:.0f} kB\n")
            before = set(threading.enumerate())
            self.guard.look()
            for recorder in set(threading.enumerate()) - before:
                recorder.join()
        return self.killed

    def incidents(self):
        return incidents.read_incidents(folder=self.folder)


@pytest.mark.parametrize(
    ("levels", "killed"),
    [
        pytest.param([115, 80, 30, 6.1, 6.1], [], id="a fast start that stops above the floor, with nothing free"),
        pytest.param([45.4, 43.7, 31.9, 11.4, 0.4], ["a"], id="the field report's wall 4"),
        pytest.param([20, 6], ["a"], id="exactly the floor"),
        pytest.param([20, 5.9, 5.9, 5.8, 5.7, 5.9, 40], ["a"], id="memory that is slow to come back"),
        pytest.param([20, 5.99, 6.01, 5.98, 6.02, 5.97], ["a"], id="jitter around the floor"),
        pytest.param([20, 5.9, 5.3], ["a", "b"], id="memory that keeps falling"),
        pytest.param([20, 5.9, 5.7, 5.5, 5.3, 5.1, 4.9, 4.7], ["a", "b", "c"], id="a slow leak"),
        pytest.param([20, 2, 5, 4.4], ["a", "b"], id="a fall after a partial recovery"),
        pytest.param([20, 0.3, 0.1], ["a", "b"], id="less left than one step"),
    ],
)
def test_who_is_ended(tmp_path, levels, killed):
    host = Host(tmp_path, "a", "b", "c")
    assert host.replay(*levels) == killed
    assert [incident.subject for incident in host.incidents()] == killed


def test_the_floor_is_back_once_memory_is(tmp_path):
    host = Host(tmp_path, "a", "b")
    host.replay(20, 1, 40)
    del host.victims[0]
    assert host.replay(5.9) == ["a", "b"]


def test_a_shortage_with_nothing_of_ours_is_recorded_once_and_the_guard_stays_armed(tmp_path):
    host = Host(tmp_path, "late")
    late = host.victims.pop()
    host.replay(20, 5, 4, 6.2, 5)
    assert [(incident.kind, incident.subject) for incident in host.incidents()] == [("low_memory", "host")]
    [stored] = (json.loads(path.read_text()) for path in host.folder.iterdir())
    assert stored.keys() == {
        *("format", "time", "kind", "subject", "summary", "floor_gib", "total_gib", "forecast_available_gib"),
        *("phases", "samples", "consumers"),
    }
    assert stored["consumers"][0].keys() == {"pid", "name", "resident_gib"}
    host.victims.append(late)
    assert host.replay(5) == ["late"]


@pytest.mark.parametrize("text", ["", "MemTotal: 9 kB\nMemAvailable: 1", None])
def test_a_torn_or_missing_file_ends_nothing(tmp_path, text):
    host = Host(tmp_path, "a")
    if text is not None:
        host.meminfo.write_text(text)
    host.guard.look()
    assert host.killed == []


def test_a_disk_that_cannot_be_written_does_not_stop_the_kills(tmp_path, capsys):
    host = Host(tmp_path, "a", "b")
    host.folder.write_text("not a folder")
    assert host.replay(20, 5, 4) == ["a", "b"]
    assert "The guard ended the engine b" in capsys.readouterr().out


def test_a_kill_that_is_refused_goes_on_to_the_next(tmp_path):
    def refuse():
        raise PermissionError

    host = Host(tmp_path, "a", "b")
    host.victims[0].cgroup.kill = refuse
    assert host.replay(20, 5) == ["b"]


@given(st.floats(6, 500))
def test_no_sleep_outlasts_a_fall_of_20_gib_a_second_by_more_than_10_ms(available_gib):
    assert Tripwire(6).sleep_s(available_gib) <= (available_gib - 6) / 20 + 0.01


def test_a_host_with_its_reserve_is_looked_at_rarely():
    assert Tripwire(6).sleep_s(20) > 0.5


def test_the_summary_is_one_sentence_with_the_numbers():
    samples = [Sample(time, gib, 1) for time, gib in [(0, 45.4), (40, 45.4), (42, 31.9), (44, 11.4), (45, 5.8)]]
    workload = Workload("qwen", "engine", CONTAINER, True, 0, 26.0)
    summary = describe(Victim("qwen", "starting engine", None, workload), samples, 6, set()).summary
    assert re.fullmatch(
        r"The guard ended the starting engine qwen when available memory fell from 45.4 to 5.8 GiB in 5.0 s, "
        r"against a floor of 6.0 GiB and a forecast of 26.0 GiB(; the largest process left is .*)?\.",
        summary,
    )


def test_consumers_are_ranked_and_named_without_their_arguments(tmp_path):
    for pid, gib in ((1, 1), (2, 3), (3, 9)):
        (tmp_path / str(pid)).mkdir()
        (tmp_path / f"{pid}/statm").write_text(f"0 {gib * 2**30 // os.sysconf('SC_PAGE_SIZE')} 0")
        (tmp_path / f"{pid}/comm").write_text(f"job\x1b{pid}\n")
    (tmp_path / "4").mkdir()  # It ended during the scan.
    assert largest_consumers({3}, tmp_path) == [Consumer(2, "job2", 3), Consumer(1, "job1", 1)]


def test_only_the_last_minute_is_kept(tmp_path, monkeypatch):
    (tmp_path / "meminfo").write_text("MemAvailable: 1 kB")
    gauge = Gauge(tmp_path / "meminfo")
    for now in range(200):
        monkeypatch.setattr("time.time", lambda now=now: now)
        last = gauge.read()
    assert [sample.time for sample in gauge.minute_up_to(last)] == list(range(139, 200))


def test_the_order_of_workloads_survives_a_damaged_file(tmp_path):
    for name, kind, starting, since in [
        ("old", "engine", False, 1),
        ("new", "engine", False, 9),
        ("a/probe", "probe", False, 0),
        ("starting", "engine", True, 2),
        ("gone", "probe", True, 5),
    ]:
        register(Workload(name, kind, CONTAINER, starting, since), tmp_path)
    unregister("gone", tmp_path)
    (tmp_path / "damaged.json").write_text("{")
    assert [workload.name for workload in registered(tmp_path)] == ["a/probe", "starting", "new", "old"]


@pytest.mark.parametrize("container_id", ["", "abc123", "../" + "a" * 61])
def test_only_a_full_container_id_is_registered(tmp_path, container_id):
    with pytest.raises(SparkedgeError, match="not a full container ID"):
        register(Workload("x", "engine", container_id, True, 0), tmp_path)


def test_crashes_are_bounded_and_do_not_push_out_a_memory_incident(tmp_path):
    incidents.record("memory", "qwen", "Why.", folder=tmp_path)
    for count in range(25):
        incidents.record("crash", "qwen", str(count), folder=tmp_path)
    (tmp_path / "0-crash.json").write_text("{")
    assert [item.summary for item in incidents.read_incidents(folder=tmp_path)] == ["Why.", *map(str, range(5, 25))]
    assert incidents.ended_by_guard("qwen", 0, 0, tmp_path) == "Why."
    assert incidents.ended_by_guard("other", 0, 0, tmp_path) is None
    assert incidents.ended_by_guard("qwen", 2e10, 0, tmp_path) is None
