"""One engine from its start to its end."""

from __future__ import annotations

import os
import secrets
import threading
import time

from ..._shared.budget.compilers import max_jobs
from ..._shared.copies import write_kept
from ..._shared.errors import SparkedgeError
from ..._shared.http import NoAnswer
from ..._shared.model.planned import RELAY_OFFSET
from ..._shared.paths import USAGE
from ..._shared.process import attempt
from ..._shared.systemd import is_enabled, set_enabled, systemctl
from ..image.advice import phase
from .diagnosis import diagnose
from .engine import FOLLOWING, SERVING, Engine, find_engine
from .firewall import sync_firewall
from .gate import pass_gate
from .group import missing_ranks
from .key import key_digest, key_line, read_key
from .measures import STARTUP_LINES, keep_measure
from .progress import say, wait_until
from .read_ahead import read_ahead
from .readiness import available_gib, free_page_cache, pool_share_gib, spare_gib, wait_for_host
from .release import Release
from .settings import Settings
from .trace import StartTrace
from .unit_hooks import start_unit, tell_guard

SUPERVISOR_UNIT = "sparkedge-supervisor.service"
JOIN_SECONDS = 60  # what a rank may take to follow, beyond its wait for memory
DEATH_SECONDS = 3  # how long a dying engine gets to finish its log


def start(release: Release, port: int, key: str, settings: Settings, is_trial: bool = False) -> Engine:
    """Start the release, gate it, and open its port, unless it is a trial. On failure nothing of it is left running."""
    wait_for_host(release, settings)
    engine = _record(release, port, key, epoch=secrets.token_hex(4))
    with StartTrace(release, settings.floor_gib, is_trial) as trace:
        try:
            if release.group:
                _await_ranks(engine, release, settings, trace)
            trace.enter("starting the container")
            engine = _launch(engine, release, key, settings)
            if not is_trial:  # A trial's job may hold little page cache.
                threading.Thread(target=read_ahead, args=(release, spare_gib(release, settings)), daemon=True).start()
            _await_health(engine, release, settings, trace)
            endpoint = engine.endpoint(settings.gate_seconds)
            pass_gate(endpoint, release, lambda step: _enter(step, engine, trace), is_trial)
        except SparkedgeError as error:
            wait_until(lambda: not engine.is_alive(), DEATH_SECONDS)
            cause = diagnose(engine, f"{release.name} failed at '{trace.phases[-1][1]}': {error}")
            stop(engine)
            raise SparkedgeError(cause) from error
        trace.enter("serving")
    if is_trial:
        return engine
    engine = engine.saved(stage=SERVING)
    tell_guard(engine, trace.forecast_available_gib, trace.phases)
    sync_firewall(settings)
    start_at_boot()
    keep_measure(release, engine.log(STARTUP_LINES), trace.memory_before["MemAvailable"], trace.lowest_available_gib)
    return engine


def join(release: Release, epoch: str, settings: Settings) -> None:
    """Start a rank above 0. Its leader gates the whole group."""
    wait_for_host(release, settings)
    say(f"{release.name}: joining the group")
    engine = _launch(_record(release, release.port, read_key(), epoch), release, read_key(), settings)
    tell_guard(engine.saved(stage=FOLLOWING))


def stop(engine: Engine) -> None:
    say(f"{engine.name}: stopping")
    systemctl("stop", engine.unit)
    attempt("systemctl", "reset-failed", engine.unit, engine.relay_unit)
    attempt("docker", "rm", "--force", engine.container, timeout=20)
    engine.forget()


def start_at_boot() -> None:
    if not is_enabled(SUPERVISOR_UNIT):
        set_enabled(SUPERVISOR_UNIT, True)


def _record(release: Release, port: int, key: str, epoch: str) -> Engine:
    return Engine(release.name, port, release.id, key_digest(key), since=time.time(), epoch=epoch).saved()


def _launch(engine: Engine, release: Release, key: str, settings: Settings) -> Engine:
    release.forget_tuning()
    free_page_cache(release, settings)
    # The headroom depends on the other models, so it is no part of the release: a new neighbour restarts nothing.
    headroom_gib = available_gib() - pool_share_gib(release, settings) - settings.floor_gib
    variables = {
        "SPARKEDGE_RELEASE": release.folder,
        "SPARKEDGE_PORT": engine.port,
        "SPARKEDGE_INNER_PORT": engine.port + RELAY_OFFSET,
        "MAX_JOBS": max_jobs(headroom_gib, os.cpu_count() or 1),
    }
    lines = [f"{name}={value}\n" for name, value in variables.items()]
    write_kept(engine.environment_file, "".join([*lines, key_line(key)]), 0o600)
    start_unit(engine)
    if not release.entry.kind.is_native and engine.is_alive():  # It would start a dead one again.
        USAGE.mkdir(exist_ok=True)
        systemctl("start", engine.relay_unit)
    return find_engine(engine.instance) or engine


def _enter(step: str, engine: Engine, trace: StartTrace) -> None:
    if trace.enter(step):
        tell_guard(engine, trace.forecast_available_gib, trace.phases)


def _await_ranks(engine: Engine, release: Release, settings: Settings, trace: StartTrace) -> None:
    trace.enter("waiting for the other ranks")
    if not wait_until(lambda: not missing_ranks(release, engine), settings.memory_wait_seconds + JOIN_SECONDS, pause=1):
        raise SparkedgeError(" ".join(missing_ranks(release, engine)))


def _await_health(engine: Engine, release: Release, settings: Settings, trace: StartTrace) -> None:
    def is_healthy() -> bool:
        if not engine.is_alive():
            raise SparkedgeError("The engine died.")
        if lost := missing_ranks(release, engine, tolerate_silence=True):
            raise SparkedgeError(" ".join(lost))
        _enter(phase(engine.log()), engine, trace)
        try:
            return engine.endpoint(timeout=2).request("/health").status == 200
        except NoAnswer:
            return False

    if not wait_until(is_healthy, settings.start_seconds, pause=1):
        raise SparkedgeError(f"It was not ready within {settings.start_seconds} s (spark_vllm_start_seconds).")
