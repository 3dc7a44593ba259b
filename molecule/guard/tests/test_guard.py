"""The installed guard, with real containers and units. Memory is replayed, except where a test says that it is real."""

import json
import os
import subprocess
import sys
import time

import pytest

from lab.ssh import SSH_CONFIG
from lab.system import CHECKOUT, wait_for

CONVERGE, TEARDOWN = "molecule/guard/converge.yml", "molecule/guard/teardown.yml"
IMAGE = "mirror.lab.internal:5000/standin:1"
REPLAY = "/run/replayed-meminfo"
# Up to 3 GiB, in steps, for as long as it is allowed to.
HOG = "import time\nheld = [time.sleep(0.02) or b'x' * 2**25 for _ in range(96)]\ntime.sleep(120)"


class Spark:
    def __init__(self, host):
        self.sh = host.check_output

    def write(self, path, text):
        self.sh("mkdir -p $(dirname %s) && printf %%s %s >%s.new && mv %s.new %s", path, text, path, path, path)

    def replay(self, gib):
        self.write(REPLAY, f"MemTotal: 127611699 kB\nMemFree: 0 kB\nMemAvailable: {gib * 2**20:.0f} kB\n")

    def available_gib(self):
        return int(self.sh("grep MemAvailable /proc/meminfo").split()[1]) / 2**20

    def arm(self, floor_gib, meminfo):
        self.write("/etc/sparkedge/guard.json", json.dumps({"format": 1, "floor_gib": floor_gib, "meminfo": meminfo}))
        self.sh("systemctl restart sparkedge-guard")

    def create(self, name, kind=None, starting=False, code="import time; time.sleep(600)", memory="4g"):
        """A container, which is ours if it has a kind."""
        create = "docker create --name %s --network host --memory %s --entrypoint python3 %s -c %s"
        container = self.sh(create, name, memory, IMAGE, code)
        if kind:
            fields = {"name": name, "kind": kind, "container_id": container, "starting": starting, "since": time.time()}
            self.write(f"/run/sparkedge/workloads/{name}.json", json.dumps({"format": 1, **fields}))

    def start(self, name, *arguments, **options):
        self.create(name, *arguments, **options)
        self.sh("docker start %s", name)

    def running(self):
        return set(self.sh("docker ps --format {{.Names}}").split())

    def incidents(self):
        read = "import glob, json; print(json.dumps([json.load(open(f)) for f in sorted(glob.glob('*-memory.json'))]))"
        return json.loads(self.sh("cd /var/lib/sparkedge/incidents && python3 -c %s", read))


@pytest.fixture(autouse=True)
def installed(spark, play):
    if not spark.file("/etc/systemd/system/sparkedge-guard.service").exists:
        play(CONVERGE)


@pytest.fixture
def host(spark):
    host = Spark(spark)
    host.sh("systemctl reset-failed; docker image inspect %s >/dev/null || docker pull %s", IMAGE, IMAGE)
    host.replay(40)
    host.arm(6, REPLAY)
    host.sh("rm -f /var/lib/sparkedge/incidents/*")
    yield host
    host.sh("systemctl stop 'test-*' 'sparkedge-job-*'; docker ps -aq | xargs -r docker rm -f")
    host.sh("rm -rf /run/sparkedge/workloads")


def test_victims_go_one_at_a_time_in_order_with_docker_frozen(host):
    host.start("starting", "engine", starting=True)
    for name, kind in (("probe", "probe"), ("old", "engine"), ("new", "engine"), ("stranger", None)):
        host.start(name, kind)
    host.sh("docker pause old && systemd-run --collect --unit sparkedge-job-download sleep 600")
    order = ["sparkedge-job-download", "probe", "starting", "new", "old"]
    host.sh("systemctl kill --kill-whom=main --signal=STOP docker containerd")
    try:
        for count in range(1, 6):
            host.replay(6.8 - count)
            wait_for(lambda count=count: len(host.incidents()) >= count)
            assert [incident["subject"] for incident in host.incidents()] == order[:count]
        host.replay(0.1)
        wait_for(lambda: "low_memory" in host.sh("ls /var/lib/sparkedge/incidents"))
        assert host.sh("ps ax -o args= | grep -c '^python3 -c import time'") == "1"
    finally:
        host.sh("systemctl kill --kill-whom=main --signal=CONT docker containerd")
    wait_for(lambda: host.running() == {"stranger"})


def arm_below_real_memory(host):
    available_gib = host.available_gib()
    if available_gib < 10:
        pytest.skip("needs 10 GiB of available memory")
    host.arm(available_gib - 1, "/proc/meminfo")


def test_an_engine_that_keeps_allocating_is_ended_and_explained(host, play, tmp_path):
    """vllm-project/vllm#46307, with real memory. The largest process is somebody else's, and lives."""
    host.start("stranger", code="import time; held = b'x' * 3 * 2**29; print(1, flush=True); time.sleep(600)")
    wait_for(lambda: host.sh("docker logs stranger"))
    host.create("runaway", "engine", starting=True, code=HOG)
    arm_below_real_memory(host)
    host.sh("docker start runaway")
    [incident] = wait_for(host.incidents)
    assert host.sh("docker wait runaway") == "137"
    assert host.running() == {"stranger"}
    assert incident["summary"].startswith("The guard ended the starting engine runaway when available memory")
    assert "the largest process left is python3" in incident["summary"]
    assert incident["samples"][-1][1] <= incident["floor_gib"] + 0.001

    play("playbooks/pictures.yml", spark_guard_pictures_dir=str(tmp_path))
    [picture] = tmp_path.glob("*/incident-*-runaway.svg")
    assert incident["summary"] in picture.read_text()


def test_memory_taken_outside_the_containers_cgroup_counts(host):
    """Blackwellboy/model-serving-minefield#57, with real memory: the engine itself stays far under its limit."""
    host.start("engine", "engine", memory="64m")
    arm_below_real_memory(host)
    host.sh("systemd-run --collect --unit test-driver python3 -c %s", HOG)
    wait_for(host.incidents)
    assert host.sh("docker wait engine && docker inspect -f {{.State.OOMKilled}} engine").split() == ["137", "false"]
    assert host.sh("systemctl is-active test-driver") == "active"


def test_settings_as_typed_and_bad_ones(host, play):
    assert play(CONVERGE, spark_guard_floor_gib=" 1,5 GiB", spark_guard_metrics_dir=None).changed
    assert not play(CONVERGE, spark_guard_floor_gib=1.5).changed
    bad = {"spark_guard_floor_gib": "10%", "spark_guard_metrics_dir": "~/metrics", "spark_guard_webhook_url": "CANARY"}
    refused = play(CONVERGE, fails=True, **bad)
    assert all(name in refused.text for name in bad) and "CANARY" not in refused.text
    assert "Armed at 1.5 GiB" in host.sh("systemctl show --property=StatusText sparkedge-guard")


RECEIVER = """
from http.server import BaseHTTPRequestHandler, HTTPServer
class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        open("/run/received", "wb").write(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(204)
        self.end_headers()
    def log_message(self, *_): pass
HTTPServer(("127.0.0.1", 9999), Receiver).serve_forever()
"""


def test_an_incident_reaches_the_metrics_and_the_webhook_whose_url_stays_secret(host, play):
    host.sh(": >/run/received && systemd-run --collect --unit test-receiver python3 -c %s", RECEIVER)
    guard = {"spark_guard_floor_gib": 6, "spark_guard_meminfo": REPLAY}
    reports = {
        "spark_guard_metrics_dir": "/run/metrics",
        "spark_guard_webhook_url": "http://127.0.0.1:9999/CANARY?a='[$b]'&c=%20",
    }
    output = play(CONVERGE, "-vvv", "--diff", **guard, **reports).output
    host.start("engine", "engine")
    host.replay(5)
    received = json.loads(wait_for(lambda: host.sh("cat /run/received")))
    assert received["summary"] == host.incidents()[0]["summary"]
    metric = 'sparkedge_incidents_last_day{kind="memory",subject="engine"} 1'
    wait_for(lambda: metric in host.sh("cat /run/metrics/sparkedge.prom"))
    assert "CANARY" not in output + host.sh("journalctl --no-pager; ps axww")
    assert host.sh("stat -c %a /etc/sparkedge/webhook-url") == "600"

    host.sh("systemctl stop sparkedge-guard")
    wait_for(lambda: "sparkedge_guard_armed 0" in host.sh("cat /run/metrics/sparkedge.prom"))
    play(CONVERGE)
    assert not host.sh(
        "find /run/metrics /etc/sparkedge /opt/sparkedge -name '*.prom' -o -name '*report*' -o -name 'web*'"
    )


def test_the_watcher_follows_a_reboot_after_which_the_guard_is_armed(host, groups, reboot, tmp_path):
    host.arm(1.25, "/proc/meminfo")
    (tmp_path / "ping").symlink_to("/bin/false")  # This machine has no route to a lab host.
    name, recording = groups["spark"][0], tmp_path / "seen.csv"
    recording.touch()
    command = [CHECKOUT / "bin/spark-watch", name, f"--ssh=ssh -F {SSH_CONFIG} -S none", "--csv", recording]
    with subprocess.Popen(
        [sys.executable, *command], env={**os.environ, "PATH": f"{tmp_path}:{os.defpath}"}
    ) as watcher:
        try:
            wait_for(lambda: ",1.250," in recording.read_text())
            reboot(name)
            wait_for(lambda: ",1.250," in recording.read_text().partition(",down,")[2])
        finally:
            watcher.terminate()
    assert "floor 1.2 GiB" in recording.with_suffix(".svg").read_text()


def test_teardown_leaves_no_service(spark, play):
    play(TEARDOWN)
    assert not spark.check_output("find /etc /opt /run/sparkedge -name '*guard' -o -name 'sparkedge-guard*'")
    assert not play(TEARDOWN).changed
