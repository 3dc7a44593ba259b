"""Runs as root inside a lab host, where earlyoom sees that host's processes alone. Prints its figures as JSON."""

from __future__ import annotations

import json
import os
import random
import re
import select
import struct
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).parent
KIB_PER_GIB = 1024**2
ROUNDS = 11
BOUND_GIB = 2
KEEP_AVAILABLE_GIB = 7
IDLE_S = 20
GUARD, EARLYOOM = "sparkedge-guard.service", "bench-earlyoom.service"
SETTINGS = Path("/etc/sparkedge/guard.json")
REGISTRATION = Path("/run/sparkedge/workloads/bench.json")


def run(*argv: str) -> str:
    return subprocess.run(argv, check=True, capture_output=True, text=True).stdout.strip()


def kib(name: str, path: str = "/proc/meminfo") -> int:
    return int(re.findall(rf"{name}:\s*(\d+)", Path(path).read_text())[0])


def arm_guard(floor_gib: float, meminfo: str = "/proc/meminfo") -> None:
    SETTINGS.write_text(json.dumps({"format": 1, "floor_gib": floor_gib, "meminfo": meminfo}))
    run("systemctl", "restart", GUARD)


@contextmanager
def earlyoom(share: float) -> Iterator[None]:
    """At its best: SIGKILL at once, swap ignored. It may end nothing but the hog."""
    limits = ["-m", f"{share * 100},{share * 100}", "-s", "100,100", "-r", "0", "--ignore", "^([^h]|h[^o])"]
    run("systemd-run", "--collect", "--service-type=exec", f"--unit={EARLYOOM}", "earlyoom", *limits)
    try:
        time.sleep(1.2)  # It sleeps for a second when its test at start finds nothing that it may end.
        yield
    finally:
        run("systemctl", "stop", EARLYOOM)


@contextmanager
def engine(image: str, program: str, *arguments: str) -> Iterator[str]:
    """A running container that the guard knows as an engine."""
    options = ["--network=host", f"--memory={BOUND_GIB + 1}g", f"--volume={HERE}:{HERE}", f"--entrypoint={program}"]
    container = run("docker", "create", *options, image, *arguments)
    REGISTRATION.parent.mkdir(parents=True, exist_ok=True)
    workload = {"name": "bench", "kind": "engine", "container_id": container, "starting": True, "since": time.time()}
    REGISTRATION.write_text(json.dumps({"format": 1, **workload}))
    try:
        run("docker", "start", container)
        yield container
    finally:
        run("docker", "rm", "--force", container)
        REGISTRATION.unlink()


def real_delay_ms(image: str, peer: bool) -> float | None:
    """How long the hog ran on after it saw the line crossed. None if other work on the machine spoilt the trial."""
    available_kib = kib("MemAvailable")
    if available_kib < (KEEP_AVAILABLE_GIB + BOUND_GIB) * KIB_PER_GIB:
        sys.exit(f"This benchmark needs {KEEP_AVAILABLE_GIB + BOUND_GIB} GiB of available memory.")
    floor_kib = available_kib - random.uniform(0.5, 0.9) * KIB_PER_GIB
    share = floor_kib / (available_kib + kib("AnonPages")) if peer else 0
    notes = HERE / "notes"
    notes.write_bytes(bytes(24))

    def fill() -> bool:
        arguments = map(str, (HERE / "hog.py", notes, floor_kib, share, BOUND_GIB * 1024))
        with engine(image, "python3", *arguments) as container:
            return run("docker", "wait", container) == "137"

    arm_guard(1 if peer else floor_kib / KIB_PER_GIB)
    if peer:
        with earlyoom(share):
            killed = fill()
    else:
        killed = fill()
    crossed, last_ran, margin_kib = map(float, struct.unpack("ddd", notes.read_bytes()))
    if not killed or not last_ran or margin_kib > 8192:
        return None
    return (last_ran - crossed) * 1000 if crossed else 0.0


def replayed_delay_ms(image: str, stop_gib: float) -> float | None:
    """Replay a fall of 20 GiB a second towards `stop_gib`. The time from the floor to the death, or None for none."""
    meminfo, top_gib, floor_gib, speed = HERE / "meminfo", 46.0, 6.0, 20.0
    with meminfo.open("wb", buffering=0) as file:

        def show(gib: float) -> None:
            text = f"MemTotal: {121 * KIB_PER_GIB} kB\nMemFree: 0 kB\nMemAvailable: {gib * KIB_PER_GIB:12.0f} kB\n"
            os.pwrite(file.fileno(), text.encode(), 0)

        show(top_gib)
        arm_guard(floor_gib, str(meminfo))
        with engine(image, "sleep", "60") as container:
            death = os.pidfd_open(int(run("docker", "inspect", "--format={{.State.Pid}}", container)))
            start = time.monotonic() + random.random()  # anywhere in the guard's sleep
            crossing = start + (top_gib - floor_gib) / speed
            while time.monotonic() < crossing + 2:
                show(min(max(top_gib - speed * (time.monotonic() - start), stop_gib), top_gib))
                if select.select([death], [], [], 0.001)[0]:
                    return (time.monotonic() - crossing) * 1000
    return None


def idle() -> dict[str, dict[str, float]]:
    """Both at a floor of 6 GiB, side by side."""

    def cpu_ns(pid: str) -> int:
        return time.clock_gettime_ns((~int(pid) << 3) | 2)  # what clock_getcpuclockid(3) gives for a process

    arm_guard(6)
    with earlyoom(6 * KIB_PER_GIB / (kib("MemAvailable") + kib("AnonPages"))):
        pids = {unit: run("systemctl", "show", "--value", "--property=MainPID", unit) for unit in (GUARD, EARLYOOM)}
        before = {unit: cpu_ns(pid) for unit, pid in pids.items()}
        time.sleep(IDLE_S)
        return {
            "guard" if unit == GUARD else "earlyoom": {
                "cpu_percent": (cpu_ns(pid) - before[unit]) / 1e9 / IDLE_S * 100,
                "resident_mb": kib("VmRSS", f"/proc/{pid}/status") * 1024 / 1e6,
                "mapped_mb": kib("VmSize", f"/proc/{pid}/status") * 1024 / 1e6,
            }
            for unit, pid in pids.items()
        }


def measure(image: str) -> dict[str, object]:
    real: dict[str, list[float]] = {"guard": [], "earlyoom": []}
    for _ in range(2 * ROUNDS):  # By turns, so that both meet the same load.
        for name, delays in real.items():
            if len(delays) < ROUNDS and (delay := real_delay_ms(image, peer=name == "earlyoom")) is not None:
                delays.append(delay)
    return {
        "real": real,
        "replayed": [replayed_delay_ms(image, stop_gib=0.4) for _ in range(7)],
        "healthy": [replayed_delay_ms(image, stop_gib=6.1) for _ in range(2)],
        "idle": idle(),
    }


if __name__ == "__main__":
    deployed = SETTINGS.read_bytes()
    try:
        print(json.dumps(measure(sys.argv[1])))
    finally:
        SETTINGS.write_bytes(deployed)
        run("systemctl", "restart", GUARD)
