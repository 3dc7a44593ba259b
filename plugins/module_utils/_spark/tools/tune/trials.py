"""Releases that are started, gated and measured behind a closed port. It never writes the state.

So however it ends, the supervisor finds the deployment that it knew, and brings that back.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from ...._shared.errors import SparkedgeError
from ...._shared.model.wire import Wire
from ...agent.engine import SERVING, Engine
from ...agent.host import Host
from ...agent.release import engine_of
from ...agent.switch import fits_beside, port_beside, stop_sleepers_for
from ...agent.way_back import check_startable

SUPERVISORS_TURN_SECONDS = 1
Measure = Callable[[str, Engine], Wire]


@dataclass(frozen=True)
class Trial:
    name: str
    release: str
    is_gapless: bool


def run_trials(
    host: Host, trials: Sequence[Trial], measure: Measure, lock: Callable[[], AbstractContextManager[None]]
) -> Iterator[tuple[str, Wire]]:
    """Those that need the model's memory come last and in one turn, so that clients see one gap."""
    turns = [*([one] for one in trials if one.is_gapless), [one for one in trials if not one.is_gapless]]
    for turn in turns:
        with lock():
            for trial in turn:
                try:
                    yield trial.name, _try(host, trial, measure)
                except SparkedgeError as error:
                    yield trial.name, {"error": str(error)}
        host.clock.sleep(SUPERVISORS_TURN_SECONDS)


def _try(host: Host, trial: Trial, measure: Measure) -> Wire:
    release = host.release(trial.release)
    sleepers = {name for name, one in host.by_name(host.state().current).items() if one.entry.on_demand}
    old = next((engine for engine in host.engines() if engine.name == release.name), None)
    if old and old.stage == SERVING and engine_of(old.release) == engine_of(release.id):
        return measure(trial.name, old)
    check_startable(host, [release])
    if old and not trial.is_gapless:
        host.retire(old)
        old = None
    if old and not fits_beside(host, release, sleepers):
        raise SparkedgeError("It was not started: other work has taken the memory that it needs beside the model.")
    stop_sleepers_for(host, release, sleepers)
    engine = host.start(release, port_beside(old, release), host.key(), is_trial=True)
    try:
        return measure(trial.name, engine)
    finally:
        host.stop(engine)
