"""What the edge adds to a request, and what a large body costs everybody else."""

from __future__ import annotations

import json
import random
import statistics
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

from .client import Address, post, prompt, tokens
from .contenders import FULL_PARSE, ROUTER, Bench

REQUESTS = 300
WARM_UP = 20
MOST_ADDED_MS = 1
MOST_TIMES_THE_RECIPE = 2
AGENT_TURNS = 50
UPLOADS = 3
MOST_DELAY_AT_1_MB_MS = 25
TICK = 0.002
LITELLM_TICK = 0.02  # It cannot keep up with the faster stream.
# Prose with quotes, brackets and letters beyond ASCII, in turns of about 2 kB.
PROSE = {"role": "user", "content": ("The café is open. " * 20 + 'She said "see list[0]".\n') * 5}
# The router's worst case among real shapes: nearly every token is a quote or a bracket.
DENSE = {"role": "user", "content": "ok"}
# (MB, message, whether "model" comes first, whether LiteLLM takes part)
BODIES = (
    (1, PROSE, False, False),
    (1, PROSE, True, True),
    (1, DENSE, True, False),
    (8, PROSE, True, True),
    (64, PROSE, False, False),
    (64, PROSE, True, False),
)


def first_token(bench: Bench) -> bool:
    addresses = {
        "direct, no TLS": bench.direct,
        "recipe": bench.recipe(),
        "edge": bench.edge(),
        "edge, routing": bench.edge(ROUTER),
        "routing, usage": bench.edge(ROUTER, usage=True),
        "LiteLLM": bench.litellm(),
    }
    connections = {name: bench.enter_context(closing(address.connect())) for name, address in addresses.items()}
    times: dict[str, list[float]] = {name: [] for name in addresses}
    order = random.Random(0)
    for _ in range(WARM_UP + REQUESTS):
        for name in order.sample(list(connections), len(connections)):
            times[name].append(_time_to_first_token(connections[name], prompt()))
            # LiteLLM goes on working after its answer, which must not count against whoever is next.
            time.sleep(0.02 if name == "LiteLLM" else 0.001)
    medians = {name: statistics.median(each[WARM_UP:]) for name, each in times.items()}
    added = {name: median - medians["direct, no TLS"] for name, median in medians.items()}
    print(f"{'First token, ms':<16}{'median':>9}{'p95':>9}{'added':>9}")
    for name, each in times.items():
        print(
            f"{name:<16}{medians[name]:>9.2f}{statistics.quantiles(each[WARM_UP:], n=20)[-1]:>9.2f}{added[name]:>9.2f}"
        )
    within_recipe = added["routing, usage"] <= MOST_TIMES_THE_RECIPE * added["recipe"]
    return within_recipe and max(added["edge"], added["edge, routing"]) <= MOST_ADDED_MS


def agent(bench: Bench) -> bool:
    """A coding agent's request, which has its tool schemas after `model`."""
    field = {"type": "string", "description": "The path of a file."}
    schema = {"type": "object", "properties": {f"field{number}": field for number in range(12)}, "required": ["field0"]}
    tool = {"name": "edit", "input_schema": schema}
    tools = [{**tool, "input_schema": {"properties": {"model": field}}}, *[tool] * (200_000 // len(json.dumps(tool)))]
    body = json.dumps({"messages": [PROSE] * 5, "model": "other", "stream": True, "tools": tools}).encode()
    addresses = {
        "direct, no TLS": bench.direct,
        "recipe": bench.recipe(),
        "edge, routing": bench.edge(ROUTER),
        "full parse": bench.edge(FULL_PARSE),
    }
    connections = {name: bench.enter_context(closing(address.connect())) for name, address in addresses.items()}
    turns = [{name: _time_to_first_token(each, body) for name, each in connections.items()} for _ in range(AGENT_TURNS)]
    medians = {name: statistics.median(turn[name] for turn in turns) for name in addresses}
    print("First token of a request with 200 KB of tool schemas, ms")
    for name, median in medians.items():
        print(f"{name:<16}{median:>9.2f}")
    return medians["edge, routing"] <= medians["full parse"]


def routing(bench: Bench) -> bool:
    addresses = {
        "recipe": bench.recipe(),
        "edge, routing": bench.edge(ROUTER),
        "full parse": bench.edge(FULL_PARSE),
        "LiteLLM": bench.litellm(),
    }
    print("Longest delay of another client's token / first token of the large request, ms")
    print(f"{'':<28}" + "".join(f"{name:>17}" for name in addresses))
    met = True
    for megabytes, message, model_first, with_litellm in BODIES:
        body = _large_body(megabytes, message, model_first)
        trials: dict[str, list[tuple[float, float]]] = {
            name: [] for name in addresses if with_litellm or name != "LiteLLM"
        }
        for _ in range(UPLOADS):
            for name, results in trials.items():
                results.append(
                    _upload_beside_a_stream(addresses[name], body, LITELLM_TICK if name == "LiteLLM" else TICK)
                )
        medians = {name: [statistics.median(each) for each in zip(*results)] for name, results in trials.items()}
        label = f"{megabytes} MB {'prose' if message is PROSE else 'dense'}, model {'first' if model_first else 'last'}"
        print(f"{label:<28}" + "".join(f"{delay:>9.1f} /{own:>6.0f}" for delay, own in medians.values()), flush=True)
        delay = medians["edge, routing"][0]
        met &= delay <= MOST_DELAY_AT_1_MB_MS if megabytes == 1 else delay < medians["full parse"][0]
    return met


def _time_to_first_token(connection: HTTPConnection, body: bytes) -> float:
    start = time.monotonic()
    post(connection, body)
    arrivals = [time.monotonic() for _ in tokens(connection)]
    return (arrivals[0] - start) * 1000


def _large_body(megabytes: int, message: Mapping[str, str], model_first: bool) -> bytes:
    count = megabytes * 10**6 // len(json.dumps(message, ensure_ascii=False).encode() + b", ")
    members = [("model", "other"), ("messages", [message] * count)]
    return json.dumps({**dict(members[:: 1 if model_first else -1]), "stream": True}, ensure_ascii=False).encode()


def _upload_beside_a_stream(address: Address, body: bytes, tick: float) -> tuple[float, float]:
    with closing(address.connect()) as listener, closing(address.connect()) as sender, ThreadPoolExecutor() as pool:
        # A full parse can block for so long that the engine closes a connection that was already idle.
        _time_to_first_token(sender, prompt(model="other"))
        post(listener, prompt(30_000, tick))
        stream = tokens(listener)
        for _ in range(10):
            next(stream)
        upload = pool.submit(_time_to_first_token, sender, body)
        delays, upload_ended = [], None
        for sent in stream:
            delays.append(time.monotonic() - sent)
            upload_ended = upload_ended or (time.monotonic() if upload.done() else None)
            if upload_ended and sent > upload_ended:
                break
        return max(delays) * 1000, upload.result()
