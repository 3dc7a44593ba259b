"""What counting tokens costs a long stream, in time and in memory."""

from __future__ import annotations

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from .client import Address, post, prompt, tokens
from .contenders import ROUTER, Bench

CHUNKS = 16_000
TURNS = 9
STREAMS = 64
MOST_ADDED_SHARE = 0.1
MOST_ADDED_MB = 300


def counting(bench: Bench) -> bool:
    plain, counted = bench.edge(ROUTER), bench.edge(ROUTER, usage=True)
    addresses = {"direct, no TLS": bench.direct, "recipe": bench.recipe(), "edge": plain, "edge, usage": counted}
    turns = [{name: _stream_seconds(address) for name, address in addresses.items()} for _ in range(TURNS)]
    seconds = {name: statistics.median(turn[name] for turn in turns) for name in addresses}
    print(f"One stream of {CHUNKS:,} chunks, s")
    for name, median in seconds.items():
        print(f"{name:<16}{median:>9.3f}")
    print(f"Peak memory of nginx and the engine with {STREAMS} such streams at once, MB")
    peaks = {}
    for name, edge in (("edge", plain), ("edge, usage", counted)):
        with ThreadPoolExecutor(STREAMS) as pool:
            list(pool.map(_stream_seconds, [edge] * STREAMS))
        peaks[name] = edge.peak_mb() + bench.direct.peak_mb()
        print(f"{name:<16}{peaks[name]:>9.0f}")
    is_quick = seconds["edge, usage"] <= (1 + MOST_ADDED_SHARE) * seconds["edge"]
    return is_quick and peaks["edge, usage"] - peaks["edge"] < MOST_ADDED_MB


def _stream_seconds(address: Address) -> float:
    with closing(address.connect()) as connection:
        start = time.monotonic()
        post(connection, prompt(CHUNKS))
        if (count := sum(1 for _ in tokens(connection))) != CHUNKS:
            raise SystemExit(f"A stream had {count} of its {CHUNKS} chunks.")
        return time.monotonic() - start
