"""An unchanged site.yml beside a playbook of one ping, in turns, on the same two lab hosts.

The engine is the stand-in, which answers at once, so the figure is the collection's own cost.
"""

from __future__ import annotations

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

from lab import hosts, scenario, start
from lab.system import CHECKOUT
from lab.topology import HOSTS

TARGET = 5
INVENTORY = CHECKOUT / "molecule/shipped/inventory"
MACHINES = [HOSTS["spark9"], HOSTS["edge7"]]
# No facts and no sudo: the cheapest playbook that reaches both hosts.
PING = "- {hosts: all, gather_facts: false, tasks: [ansible.builtin.ping: {}]}"


def seconds(playbook: str) -> float:
    started = time.monotonic()
    run = scenario.play(INVENTORY, playbook)
    elapsed = time.monotonic() - started
    if run.changed:
        sys.exit(f"{playbook} changed something:\n{run.output}")
    return elapsed


def measure(rounds: int) -> list[tuple[float, float]]:
    scenario.play(INVENTORY, "site.yml")
    with tempfile.TemporaryDirectory() as folder:
        ping = Path(folder, "ping.yml")
        ping.write_text(PING)
        return [(seconds(str(ping)), seconds("site.yml")) for _ in range(rounds)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--keep", action="store_true", help="leave the two hosts running")
    arguments = parser.parse_args()
    start.up(MACHINES)
    try:
        pairs = measure(arguments.rounds)
    finally:
        if not arguments.keep:
            hosts.remove(MACHINES)
    ping, site = map(statistics.median, zip(*pairs))
    ratios = [site_seconds / ping_seconds for ping_seconds, site_seconds in pairs]
    ratio = statistics.median(ratios)
    print(f"one ping            {ping:5.1f} s")
    print(f"unchanged site.yml  {site:5.1f} s")
    print(f"ratio               {ratio:5.1f}   ({min(ratios):.1f} to {max(ratios):.1f}; target: at most {TARGET})")
    return int(ratio > TARGET)


if __name__ == "__main__":
    sys.exit(main())
