"""What a Spark runs, as data for the other hosts."""

from __future__ import annotations

from dataclasses import asdict

from ..._shared import run_lock
from ..._shared.model.wire import Wire
from ..agent.dotenv import read_dotenv
from ..agent.engine import known_engines
from ..agent.key import VARIABLE, key_digest, read_key
from ..agent.measures import find_measure
from ..agent.progress import unfinished_switch
from ..agent.release import by_name, find_release, load_release
from ..agent.settings import find_settings
from ..agent.state import load_history, load_state
from ..agent.status import model_statuses
from ..agent.trace import last_start_seconds
from ..host.gpu import gpu_facts
from ..weights.source import absolute_path
from .damage import mend_damage
from .edges import known_edges
from .routes import own_addresses


def survey(reveal_key: bool = False, take_over: str | None = None) -> Wire:
    settings, state = find_settings(), load_state()
    releases = by_name(state.current).values()
    models = model_statuses(settings)
    gpu = gpu_facts()
    result: dict[str, object] = {
        "address": settings.address if settings else None,
        "addresses": own_addresses(),
        "models": list(map(asdict, models)),
        "pins": {one.entry.source: asdict(one.weights) for one in releases if one.entry.repo},
        "measures": {
            one.name: {
                "key": one.entry.measure_key,
                "vllm_version": one.image.vllm_version,
                "start_seconds": last_start_seconds(one.name),
                "measured": find_measure(one).to_wire(),
            }
            for one in releases
        },
        "rejected": [load_release(release_id).entry.fingerprint for release_id in state.rejected],
        "history": load_history().to_wire(),
        "last_good": state.last_good,
        "earlier": state.earlier(),
        "edges": asdict(known_edges()),
        "gpu": asdict(gpu) if gpu else None,
    }
    inherited = read_dotenv(absolute_path(take_over, "spark_vllm_take_over") / ".env") if take_over else {}
    key, engines = read_key() or inherited.get(VARIABLE, ""), known_engines()
    result.update(key_digest=key_digest(key) if key else None, running_digests=[one.key_digest for one in engines])
    if reveal_key:
        result.update(key=key, running_keys=[engine.key for engine in engines])
        past = (one for record in load_history().deployments for part in record.parts.values() for one in part)
        stored = filter(None, map(find_release, {*state.current, *state.earlier().values(), *past}))
        result["releases"] = {release.id: asdict(release) for release in stored}  # An entry's `env` may hold a secret.
    return result


def take_lock(dead_runs: list[str], take_over: str, wait: int, check_mode: bool) -> Wire:
    """The survey that begins a run, or else the other run that has the lock."""
    if not check_mode:
        if holder := run_lock.take(dead_runs):
            return {"locked_by": holder}
        if waiting := unfinished_switch(wait):  # A run that was cut off has left one.
            return waiting
        mend_damage()
    return survey(reveal_key=True, take_over=take_over)
