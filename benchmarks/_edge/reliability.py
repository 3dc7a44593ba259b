"""Requests and streams that must not be lost."""

from __future__ import annotations

import random
import resource
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from http.client import HTTPException

from .client import FAILURES, Address, post, prompt, tokens
from .contenders import ENGINE_KEEP_ALIVE, RECIPE_POOL, ROUTER, Bench, Nginx

STREAMS = 3_000
WORKER_CONNECTIONS = 8_192
POOLS = 16
WAVES = 10
RELOADS = 20
RELOAD_CLIENTS = 10


def streams(bench: Bench) -> bool:
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard < 2 * WORKER_CONNECTIONS:
        sys.exit(f"This takes a hard limit of {2 * WORKER_CONNECTIONS} open files, and `ulimit -Hn` is {hard}.")
    addresses = {
        "direct, no TLS": bench.direct,
        "recipe": bench.recipe(),
        "edge, limits as found": bench.edge(ROUTER),
        "edge, limits raised": bench.edge(ROUTER, WORKER_CONNECTIONS),
    }
    print(f"Streams held at once and finished, of {STREAMS:,}")
    held = {name: _hold_streams(address, bench.direct) for name, address in addresses.items()}
    for name, count in held.items():
        print(f"{name:<24}{count:>7,}")
    return held["edge, limits raised"] == STREAMS


def keep_alive(bench: Bench) -> bool:
    """A pool can meet the boundary only every five seconds, so each contender runs many times over, in turns."""
    servers = [each for _ in range(POOLS) for each in (bench.recipe(), bench.edge())]
    offsets = [index * ENGINE_KEEP_ALIVE / len(servers) for index in range(len(servers))]
    with ThreadPoolExecutor(len(servers)) as pool:
        failed = list(pool.map(_aim_at_the_boundary, servers, offsets))
    print(f"POSTs that failed at the engine's keep-alive boundary, of {POOLS * WAVES * RECIPE_POOL:,}")
    print(f"{'recipe':<24}{sum(failed[0::2]):>7,}\n{'edge':<24}{sum(failed[1::2]):>7,}")
    return not any(failed[1::2])


def reloads(bench: Bench) -> bool:
    servers = {"recipe": bench.recipe(), "edge": bench.edge(), "edge, routing": bench.edge(ROUTER)}
    done = threading.Event()
    with ThreadPoolExecutor(len(servers) * RELOAD_CLIENTS) as pool:
        clients = {
            name: [pool.submit(_stream_until, done, server, seed) for seed in range(RELOAD_CLIENTS)]
            for name, server in servers.items()
        }
        try:
            for _ in range(RELOADS):
                time.sleep(0.3)
                for server in servers.values():
                    server.reload()
        finally:
            done.set()
    outcomes = {name: [whole for client in each for whole in client.result()] for name, each in clients.items()}
    print(f"Streams lost across {RELOADS} reloads")
    for name, each in outcomes.items():
        print(f"{name:<24}{each.count(False):>7,} of {len(each):,}")
    return all(outcomes["edge"] + outcomes["edge, routing"])


def _hold_streams(address: Address, engine: Address) -> int:
    """Open streams until one is refused, then let them all end."""
    held = []
    finished = 0
    with ExitStack() as connections:
        with suppress(*FAILURES):
            for _ in range(STREAMS):
                connection = connections.enter_context(closing(address.connect()))
                post(connection, prompt(0))
                stream = tokens(connection)
                next(stream)
                held.append(stream)
        post(connections.enter_context(closing(engine.connect())), b"", "/release")
        for stream in held:
            with suppress(*FAILURES):
                list(stream)
                finished += 1
    return finished


def _aim_at_the_boundary(server: Nginx, offset: float) -> int:
    """Each wave fills the pool, and the next one arrives as the engine closes those connections."""
    jitter = random.Random(offset)
    failed = 0
    due = time.monotonic() + offset
    with ExitStack() as stack:
        connections = [stack.enter_context(closing(server.connect())) for _ in range(RECIPE_POOL)]
        for _ in range(1 + WAVES):
            time.sleep(max(0, due - time.monotonic()))
            for connection in connections:
                post(connection, prompt(2, 0.05))
            ends = []
            for connection in connections:
                try:
                    ends.append(max(tokens(connection)))
                except HTTPException:
                    failed += 1
            due = min(ends, default=time.monotonic()) + ENGINE_KEEP_ALIVE + jitter.uniform(-0.002, 0.001)
    return failed


def _stream_until(done: threading.Event, server: Nginx, seed: int) -> list[bool]:
    """Whether each stream came whole. Their lengths differ, so that some start during every reload."""
    lengths = random.Random(seed)
    outcomes = []
    while not done.is_set():
        count = lengths.randrange(2, 40)
        try:
            with closing(server.connect()) as connection:
                post(connection, prompt(count, 0.1))
                outcomes.append(len(list(tokens(connection))) == count)
        except FAILURES:
            outcomes.append(False)
    return outcomes
