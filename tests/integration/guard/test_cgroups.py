"""Real processes in real cgroups, under a cgroup of the test's own that stands for the root."""

import os
import secrets
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._spark.guard.cgroups import (
    find_container,
    kill_container,
)
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.guard.victims import victims
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.guard.workloads import Workload, register
from lab.system import wait_for

MOUNTS = Path("/sys/fs/cgroup")
V2 = MOUNTS if (MOUNTS / "cgroup.controllers").exists() else MOUNTS / "unified"
OURS, THEIRS = "a" * 64, "b" * 64
# It ignores SIGTERM, as a loading vLLM does, and keeps forking children that leave its process group.
STUBBORN = "trap '' TERM; for n in $(seq 40); do setsid sleep 120 & sleep 0.01; done; wait"


class Tree:
    def __init__(self, top, root):
        self.top, self.root, self.processes = top, root, []

    def start(self, path, script="exec sleep 120"):
        (self.top / path).mkdir(parents=True, exist_ok=True)
        join = ["sh", "-c", f'echo $$ >"$0" && echo; {script}', self.top / path / "cgroup.procs"]
        self.processes.append(subprocess.Popen(join, stdout=subprocess.PIPE))
        with self.processes[-1].stdout as output:
            output.readline()
        return self.processes[-1]

    def pids(self, path=""):
        return [int(pid) for file in (self.top / path).rglob("cgroup.procs") for pid in file.read_text().split()]


@pytest.fixture(params=["v1", "v2"])
def tree(request, tmp_path):
    mount = V2 if request.param == "v2" else MOUNTS / "pids"
    if not os.access(mount / "cgroup.procs", os.W_OK):
        pytest.skip(f"needs root and cgroup {request.param}")
    top = mount / f"sparkedge-test-{secrets.token_hex(4)}"
    top.mkdir()
    (tmp_path / "pids").symlink_to(top)
    tree = Tree(top, top if request.param == "v2" else tmp_path)
    yield tree
    for pid in tree.pids():
        os.kill(pid, signal.SIGKILL)
    for process in tree.processes:
        process.wait()
    wait_for(lambda: not tree.pids())
    for folder, _, _ in os.walk(top, topdown=False):
        Path(folder).rmdir()


@pytest.mark.parametrize("place", ["docker/{}", "system.slice/docker-{}.scope", "ai.slice/gpu.slice/docker-{}.scope"])
def test_a_whole_container_ends_and_its_neighbour_lives(tree, place):
    neighbour = tree.start(place.format(THEIRS))
    nested = tree.start(place.format(OURS) + "/worker")
    engine = tree.start(place.format(OURS), STUBBORN)
    wait_for(lambda: len(tree.pids(place.format(OURS))) > 3)
    assert kill_container(OURS, tree.root)
    assert (engine.wait(60), nested.wait(60)) == (-signal.SIGKILL, -signal.SIGKILL)
    wait_for(lambda: not tree.pids(place.format(OURS)))
    assert neighbour.poll() is None
    assert not kill_container(OURS, tree.root)


@pytest.mark.parametrize("container_id", ["", ".", "..", "*", THEIRS[:12]])
def test_a_bad_id_finds_nothing(tree, container_id):
    tree.start(f"docker/{THEIRS}")
    assert find_container(container_id, tree.root) is None


def test_the_victims_are_ours_alone_and_in_order(tree, tmp_path):
    for digit, name, kind, starting in [
        ("1", "old", "engine", False),
        ("2", "starting", "engine", True),
        ("3", "probe", "probe", False),
        ("4", "new", "engine", False),
    ]:
        tree.start(f"docker/{digit * 64}")
        register(Workload(name, kind, digit * 64, starting, since=int(digit)), tmp_path / "workloads")
    register(Workload("not yet started", "engine", OURS, True, since=9), tmp_path / "workloads")
    for place in (f"docker/{THEIRS}", "system.slice/ssh.service", "user.slice/sparkedge-job-lookalike.service"):
        tree.start(place)
    tree.start("system.slice/sparkedge-job-download.service")
    found = [victim.name for victim in victims(tmp_path / "workloads", tree.root)]
    assert found == ["sparkedge-job-download", "probe", "starting", "new", "old"]


def test_each_protection_is_either_in_force_or_warned_of():
    program = """
import os, re
from plugins.module_utils._spark.guard.protection import protect_self
warned = protect_self()
in_force = {
    "memory_lock": not re.search(r"VmLck:\\s+0 kB", open("/proc/self/status").read()),
    "oom_score": open("/proc/self/oom_score_adj").read() == "-1000\\n",
    "priority": os.nice(0) == -20,
}
assert set(warned) == {name for name, held in in_force.items() if not held}, (warned, in_force)
"""
    subprocess.run([sys.executable, "-c", program], cwd=Path(__file__).parents[3], check=True, timeout=60)
