"""Tokens a second, against the earlier figure. A stuck GPU clock or a bad kernel shows in nothing else."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from ..._shared.errors import SparkedgeError
from ..._shared.model.checks import SPEED
from .chat import Chat
from .engine import SERVING, known_engines
from .grades import find_grades
from .load import read_load
from .release import Release, load_release

TIMED_TOKENS = 16
SLOW_SHARE = 2 / 3
TRIES = 3
STATUS_SECONDS = 20


def measure_speed(chat: Chat, earlier: float) -> float:
    """A slow figure is taken again, since a hiccup of the host can only lower one."""
    best = 0.0
    for _ in range(TRIES):
        began = time.monotonic()
        said = chat.complete("One, two, three,", TIMED_TOKENS, ignore_eos=True)
        best = max(best, round(said.tokens / (time.monotonic() - began), 2))
        if best > SLOW_SHARE * earlier:
            break
    return best


def speed_warnings(release_ids: Iterable[str]) -> list[str]:
    """For a switch, from what the gate noted."""
    graded = ((release, find_grades(release)) for release in map(load_release, release_ids))
    falls = (_fall(one, grades.tokens_per_second, grades.earlier_tokens_per_second) for one, grades in graded if grades)
    return list(filter(None, falls))


def speed_lines() -> Iterator[str]:
    """For the status. An engine that has requests would seem slow, so it is not timed again."""
    for engine in (engine for engine in known_engines() if engine.stage == SERVING):
        release, endpoint = load_release(engine.release), engine.endpoint(STATUS_SECONDS)
        grades, load = find_grades(release), None
        with suppress(SparkedgeError):  # The status has its own line for an engine that does not answer.
            load = read_load(endpoint.expect("/metrics").text, release.entry.kind)
        if load:
            yield f"requests: {release.name} has {load.running} running and {load.waiting} waiting"
        if not grades or not grades.tokens_per_second:
            continue
        speed, when = grades.tokens_per_second, "at its start"
        with suppress(SparkedgeError):
            if load and not load.is_busy:
                speed, when = measure_speed(Chat.of(endpoint, release), grades.best_tokens_per_second), "now"
        yield f"speed: {release.name} writes {speed:.1f} tokens a second {when}"
        if fall := _fall(release, speed, grades.best_tokens_per_second):
            yield f"WARNING: {fall}"


def _fall(release: Release, speed: float, earlier: float) -> str:
    if not 0 < speed <= SLOW_SHARE * earlier or SPEED in release.entry.gate.waive:
        return ""
    return (
        f"{release.name} has slowed from {earlier:.1f} to {speed:.1f} tokens a second. Unless other work has the GPU, "
        "the cause is a new image or flag, or a stuck GPU clock, which bench.yml looks for."
    )
