"""The edge role's configuration on real nginx, beside a direct connection, a hand-written recipe and LiteLLM.

Name figures to measure only those: python -m benchmarks.edge first-token routing
"""

from __future__ import annotations

import resource
import sys

from ._edge import counting, latency, reliability
from ._edge.contenders import Bench

FIGURES = {
    "first-token": (
        latency.first_token,
        f"at most {latency.MOST_ADDED_MS} ms added, and with usage twice the recipe's",
    ),
    "agent": (latency.agent, "no slower than a full parse"),
    "counting": (counting.counting, f"at most {counting.MOST_ADDED_SHARE:.0%} and {counting.MOST_ADDED_MB} MB more"),
    "routing": (latency.routing, f"at most {latency.MOST_DELAY_AT_1_MB_MS} ms at 1 MB, and below a full parse beyond"),
    "streams": (reliability.streams, "none dropped"),
    "keep-alive": (reliability.keep_alive, "none fails"),
    "reloads": (reliability.reloads, "none lost"),
}


def main(names: list[str]) -> int:
    if not set(names) <= set(FIGURES):
        sys.exit(f"The figures are: {', '.join(FIGURES)}.")
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    missed = False
    for name in names or FIGURES:
        measure, target = FIGURES[name]
        with Bench() as bench:
            bench.start()
            met = measure(bench)
        print(f"Target, {target}: {'met' if met else 'MISSED'}\n", flush=True)
        missed |= not met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
