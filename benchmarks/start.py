"""A wake-up beside a bare start of the same engine, each from a cold page cache, on real vLLM."""

from __future__ import annotations

import json
import statistics
import sys

from lab import hosts, scenario, start
from lab.system import CHECKOUT
from lab.topology import HOSTS

INVENTORY = CHECKOUT / "benchmarks/_inventories/start"
PROGRAM = CHECKOUT / "benchmarks/_start/on_the_spark.py"
SPARK, EDGE = HOSTS["spark2"], HOSTS["edge2"]
WAYS, ROUNDS = ("woken", "bare"), 3
MOST_WAKE, MOST_FIRST = 1.1, 1.2


def main() -> int:
    start.up([SPARK, EDGE])
    try:
        scenario.play(INVENTORY, "site.yml")
        runs = [json.loads(hosts.execute(SPARK, "python3", "-c", PROGRAM.read_text(), way)) for way in WAYS * ROUNDS]
    finally:
        hosts.remove([SPARK, EDGE])
    woken, bare = ({name: statistics.median(run[name] for run in runs[way::2]) for name in runs[0]} for way in (0, 1))
    wake, first, cold = woken["start"] / bare["start"], woken["first"] / woken["tenth"], bare["first"] / bare["tenth"]
    weights = woken["weights"] / bare["weights"]
    print(f"start    bare {bare['start']:.1f} s, woken {woken['start']:.1f} s: {wake:.2f}, of at most {MOST_WAKE}")
    print(f"weights  bare {bare['weights']:.2f} s, read ahead {woken['weights']:.2f} s: {weights:.2f}")
    print(f"the first request to the tenth: bare {cold:.2f}, warmed up {first:.2f}, of at most {MOST_FIRST}")
    return int(wake > MOST_WAKE or first > MOST_FIRST)


if __name__ == "__main__":
    sys.exit(main())
