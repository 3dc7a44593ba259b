"""The guard beside earlyoom, inside a lab host: delay with real memory and on a replayed fall, and the cost at rest."""

from __future__ import annotations

import json
import math
import subprocess
import sys
from pathlib import Path
from statistics import median
from typing import Any

from lab import commands, hosts, scenario, start
from lab.system import CHECKOUT
from lab.topology import host_named

HOST = host_named("spark8")
IMAGE = "mirror.lab.internal:5000/standin:1"
SCENARIO = CHECKOUT / "molecule" / "guard"
FOLDER = "/run/guard-benchmark"
FEWEST_TRIALS = 5


def measure() -> Any:
    was_up = HOST in hosts.running()
    start.up([HOST])
    try:
        scenario.play(SCENARIO / "inventory", str(SCENARIO / "converge.yml"))
        install = "apt-get update && apt-get install --yes --no-install-recommends earlyoom"
        hosts.execute(HOST, "sh", "-c", f"systemctl mask earlyoom && (command -v earlyoom || ({install}))")
        hosts.execute(HOST, "docker", "pull", IMAGE)
        hosts.execute(HOST, "mkdir", "-p", FOLDER)
        for program in Path(__file__).with_name("_guard").glob("*.py"):
            copy = commands.on_host(HOST, ["tee", f"{FOLDER}/{program.name}"])
            subprocess.run(copy, input=program.read_bytes(), stdout=subprocess.DEVNULL, check=True)
        return json.loads(hosts.execute(HOST, "python3", f"{FOLDER}/trials.py", IMAGE))
    finally:
        if not was_up:
            hosts.remove([HOST])


def main() -> int:
    figures = measure()
    real, idle = figures["real"], figures["idle"]
    if min(map(len, real.values())) < FEWEST_TRIALS:
        sys.exit("Other work on this machine moved its memory too much. Run the benchmark again when it is quieter.")
    replayed = [math.inf if delay is None else delay for delay in figures["replayed"]]
    rows: list[tuple[str, float, float | None, float | None]] = [
        ("Real memory: median delay, ms", median(real["guard"]), median(real["earlyoom"]), median(real["earlyoom"])),
        ("Real memory: longest delay, ms", max(real["guard"]), max(real["earlyoom"]), None),
        ("Replayed 20 GiB/s: median delay, ms", median(replayed), None, None),
        ("Replayed 20 GiB/s: longest delay, ms", max(replayed), None, 50),
        ("Healthy starts ended", sum(delay is not None for delay in figures["healthy"]), None, 0),
        ("Idle: % of a core", idle["guard"]["cpu_percent"], idle["earlyoom"]["cpu_percent"], 0.2),
        ("Idle: resident, MB", idle["guard"]["resident_mb"], idle["earlyoom"]["resident_mb"], 25),
        ("Idle: the most it can lock, MB", idle["guard"]["mapped_mb"], idle["earlyoom"]["mapped_mb"], 25),
    ]
    print(f"{'':38}{'guard':>9}{'earlyoom':>10}{'ratio':>8}{'target':>9}")
    for name, ours, theirs, target in rows:
        peer = f"{theirs:10.3g}{ours / theirs:8.2f}" if theirs else " " * 18
        verdict = "" if target is None else f"{target:9.3g}  {'met' if ours <= target else 'MISSED'}"
        print(f"{name:38}{ours:9.3g}{peer}{verdict}".rstrip())
    print(f"Trials with real memory: {len(real['guard'])} of the guard, {len(real['earlyoom'])} of earlyoom.")
    return int(any(target is not None and ours > target for _, ours, _, target in rows))


if __name__ == "__main__":
    sys.exit(main())
