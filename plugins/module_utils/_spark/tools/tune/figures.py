"""One engine's speed on code and prose. Each load is repeated, to show the noise."""

from __future__ import annotations

from ...._shared.model.wire import Wire
from ...agent.engine import STARTING, Engine
from ...agent.progress import say
from ...agent.release import load_release
from ...agent.trace import last_start, last_start_gib
from ..bench.chats import REQUEST_SECONDS, send_requests
from ..bench.load import Load
from ..bench.prompts import TEXTS

STREAMS = (1, 4)
REPEATS = 3


def loads_of(rounds: int, output_tokens: int) -> list[Load]:
    return [Load(streams, rounds, 0, output_tokens, kind) for streams in STREAMS for kind in TEXTS]


def take_figures(name: str, engine: Engine, rounds: int, output_tokens: int) -> Wire:
    release, is_trial = load_release(engine.release), engine.stage == STARTING

    def send(load: Load) -> Wire:
        fitted = load.within(release.max_model_len) if release.max_model_len else load
        return send_requests(engine.endpoint(REQUEST_SECONDS), release.name, release.task, fitted)

    send(Load(max(STREAMS), 1, 0, 2, "code"))  # The first batch of this size may compile.
    first_token_seconds = 1 / send(Load(1, REPEATS, 0, 1, "prose"))["request_throughput"]
    speeds: dict[str, list[float]] = {}
    for repeat in range(1, REPEATS + 1):
        say(f"{release.name}: measuring {name}, round {repeat} of {REPEATS}")
        for load in loads_of(rounds, output_tokens):
            speeds.setdefault(f"{load.prompts} x{load.streams}", []).append(round(send(load)["output_throughput"], 2))
    phases = last_start(release.name, is_trial)
    return {
        "tokens_per_second": speeds,
        "first_token_ms": round(1000 * first_token_seconds),
        "start_seconds": sum(seconds for phase, seconds in phases.items() if phase != "gate") or None,
        "memory_gib": last_start_gib(release.name, is_trial),
    }
