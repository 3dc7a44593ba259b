"""Everything that can refuse a deployment before the host changes, and what the later phases need to know."""

from __future__ import annotations

import shutil
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from ..._shared.budget.assessment import Assessment
from ..._shared.budget.budget import assess, enforce, read_model, read_pool
from ..._shared.budget.pool import Pool
from ..._shared.errors import SparkedgeError
from ..._shared.meminfo import read_meminfo
from ..._shared.model.entry import Entry
from ..._shared.model.fleet import Deployment, Replica
from ..._shared.model.planned import HostPlan, PlannedModel, Weights, port_pair
from ..._shared.model.version import better_version
from ..._shared.model.wire import Wire, build
from ..agent.engine import live_engines
from ..agent.hand_made import HandMade, find_hand_made
from ..agent.key import key_digest
from ..agent.measures import find_measure
from ..agent.pauses import find_pause
from ..agent.release import Release, by_name, load_release
from ..agent.sockets import LISTENING, local_ports
from ..agent.state import State, load_state
from ..agent.trace import last_start_seconds
from ..host.gpu import gpu_facts
from ..host.preflight import problems
from ..weights.presence import lacking
from ..weights.source import absolute_path, parse_cache_dir
from .choice import Choice, from_inventory, from_releases
from .options import Host
from .planning import Planner
from .ports import assign_ports, refuse_handover
from .routes import own_addresses


def preflight(check_mode: bool, **params: Any) -> Wire:
    if found := problems(params["gpu"]):
        raise SparkedgeError("\n".join(found))
    host, deployment = Host.from_wire(params), Deployment.from_wire(params["peers"])
    deployment.check_key(key_digest(host.key), params["api_key_is_new"], params["left_out"])
    asked = [Entry.from_wire(entry) for entry in params["models"]]
    for entry in (entry for entry in asked if entry.enabled):
        entry.refuse_obstacles()
    planner = Planner(host, deployment, {key: build(Weights, found) for key, found in params["weights"].items()})

    state = load_state()
    if params["return_to"] is None:
        choice = from_inventory(asked, host.name, state, deployment, params["update"])
    else:
        choice = from_releases(params["return_to"], state, deployment, one_model=bool(params["model"]))
    hand_made = _hand_made(params["take_over"], host) if params["take_over"] and not state.current else None
    running = [load_release(engine.release) for engine in live_engines()]
    ports = _ports(choice, state, running, hand_made, params["edges"], params["left_out"])
    gpu = gpu_facts() if host.gpu else None
    plan = HostPlan(
        models=[
            planner.plan(entry, ports[entry.name], choice.pinned.get(entry.name), entry.name in choice.updates)
            for entry in choice.entries
        ],
        rejected=list(dict.fromkeys(release.id for release in choice.rejected)),
        takes_over=hand_made.container if hand_made else "",
        addresses=own_addresses(),
        vram_gib=gpu.vram_gib if gpu else None,
    )
    lookups = [lookup for model in plan.models for lookup in model.lookups]
    if not lookups:
        _refuse_starts_while_paused(model for model in plan.models if host.fabrics or not model.nodes)
    credits = _credits(state, running, hand_made)
    warnings = [*choice.warnings, *(_lost_images(plan.models, choice.pinned) if params["return_to"] else ())]
    result = {
        **plan.to_wire(),
        "lookups": lookups,
        "is_in_a_group": any(model.nodes for model in plan.models),
        "replicas": [_replica(model, choice.pinned.get(model.name)) for model in plan.models],
        "missing": _missing(plan.models, running, params["verify_weights"], check_mode),
    }
    if not lookups:
        pool = read_pool({**params["budget"], "vram_gib": plan.vram_gib, "running": credits})
        assessment = _assess(plan.models, choice.pinned, params["versions"], pool)
        result["forecasts"] = assessment.to_wire()["models"]
        result["budgets_gib"] = round(pool.total_gib - pool.reserve_gib, 2)
        warnings += assessment.warnings
    return {**result, "warnings": warnings}


def foresee(**params: Any) -> Wire:
    """For the plan: the models and the memory that `preflight` would judge. It checks and looks up nothing."""
    host = Host(params["host"], "", parse_cache_dir(params["cache_dir"]), params["gpu"], {}, False)
    deployment, state = Deployment.from_wire(params["peers"]), load_state()
    asked = [Entry.from_wire(entry) for entry in params["models"]]
    choice = from_inventory(asked, host.name, state, deployment, params["update"])
    models = []
    for entry in (entry for entry in choice.entries if entry.enabled):
        pinned = choice.pinned.get(entry.name)
        port = entry.port or (pinned.port if pinned else 0)
        model = Planner(host, deployment, {}).plan(entry, port, pinned, entry.name in choice.updates)
        models.append({**_to_forecast(model, pinned, None), "start_seconds": last_start_seconds(entry.name)})
    hand_made = _hand_made(params["take_over"], host) if params["take_over"] and not state.current else None
    gpu = gpu_facts() if host.gpu else None
    credits = _credits(state, [load_release(engine.release) for engine in live_engines()], hand_made)
    pool = read_pool({**params["budget"], "vram_gib": gpu and gpu.vram_gib, "running": credits})
    return {"models": models, "pool": asdict(pool), "notes": choice.warnings}


def _ports(
    choice: Choice,
    state: State,
    running: Sequence[Release],
    hand_made: HandMade | None,
    edges: Collection[str],
    left_out: Collection[str],
) -> dict[str, int]:
    kept = {name: release.port for name, release in by_name(state.current).items()}
    ours = {port for release in running for port in (*port_pair(release.port), *release.inner_ports)}
    ours |= {hand_made.port} if hand_made else set()
    # An edge that runs leave out may have a route from any earlier deployment.
    lags = bool(set(edges) & set(left_out))
    earlier = [load_release(known) for ids in state.history.values() for known in ids] if lags else []
    routed = {*kept.values(), *(release.port for release in (*running, *earlier))} if edges else set()
    entries = [replace(entry, port=choice.ports[entry.name]) for entry in choice.entries]
    ports = assign_ports(entries, kept, set(local_ports(LISTENING)) - ours, routed)
    if lags:
        refuse_handover(ports, kept)
    return ports


def _credits(state: State, running: Sequence[Release], hand_made: HandMade | None) -> list[Wire]:
    """The memory that counts as available. What a paused model has given back is checked when it resumes."""
    stopped = [one for name, one in by_name(state.current).items() if name not in {release.name for release in running}]
    budgets = [(one.name, one.budget_gib) for one in (*running, *(one for one in stopped if find_pause(one.name)))]
    budgets += [("hand-made", hand_made.utilization * read_meminfo()["MemTotal"])] if hand_made else []
    return [{"name": name, "budget_gib": gib} for name, gib in budgets]


def _assess(
    planned: Sequence[PlannedModel], pinned: Mapping[str, Release], versions: Mapping[str, str], pool: Pool
) -> Assessment:
    models = [
        read_model(_to_forecast(model, pinned.get(model.name), versions.get(model.name)), model.name)
        for model in planned
        if model.entry.enabled
    ]
    assessment = assess(models, pool)
    try:
        enforce(assessment, models)
    except SparkedgeError as refusal:  # Its details would give the same reasons twice more.
        raise SparkedgeError(f"{refusal}\nplan.yml shows the whole forecast.") from refusal
    return assessment


def _refuse_starts_while_paused(models: Iterable[PlannedModel]) -> None:
    for model in models:
        if not model.kept_release and (pause := find_pause(model.name)):
            raise SparkedgeError(f"{model.name} would have to start, and is {pause.describe()}\nRun resume.yml first.")


def _lost_images(models: Sequence[PlannedModel], earlier: Mapping[str, Release]) -> list[str]:
    return [
        f"The image that {model.name} had is gone. {model.image} is pulled again, and may be another by now."
        for model in models
        if model.image != earlier[model.name].image.id and model.entry.enabled
    ]


def _replica(model: PlannedModel, deployed: Release | None) -> Wire:
    engine_names = deployed.engine_names if deployed and model.kept_release else None
    return asdict(Replica.from_wire({**model.to_wire(), "engine_names": engine_names}))


def _hand_made(take_over: str, host: Host) -> HandMade | None:
    folder = absolute_path(take_over, "spark_vllm_take_over")
    if not folder.is_dir():
        raise SparkedgeError(f"spark_vllm_take_over: {folder} is not a folder. Name the one that holds compose.yml.")
    found = find_hand_made(folder)
    if found and found.cache_dir and found.cache_dir != host.cache_dir:
        raise SparkedgeError(f"To keep the weights that are here, set spark_vllm_cache_dir: {found.cache_dir}")
    return found if found and found.running else None


def _to_forecast(model: PlannedModel, deployed: Release | None, reported_version: str | None) -> Wire:
    """The model, with all that its image and its last start have shown."""
    wire, entry = dict(model.to_wire()), model.entry
    if deployed and deployed.image.id == model.image:
        reported_version = deployed.image.vllm_version
        if deployed.entry.measure_key == entry.measure_key and model.weights in (None, deployed.weights):
            wire["measured"] = find_measure(deployed).to_wire()
        if model.kept_release and not model.nodes:  # It is judged by the flags that it runs with.
            wire["vllm_args"] = deployed.vllm_args
    return {**wire, "vllm_version": better_version(reported_version, entry.vllm_version)}


def _missing(
    models: Sequence[PlannedModel], running: Sequence[Release], verify_weights: bool, check_mode: bool
) -> Wire:
    """What the role has to fetch. Empty where there is nothing."""
    incomplete = [model for model in models if model.needs_files or verify_weights]
    # In check mode a peer has nothing to offer yet, so the Hub says what would be copied.
    copied = [model for model in incomplete if model.peer and model.downloads and not check_mode]
    downloads = [one for model in incomplete if model not in copied for one in model.downloads]
    # The way back: a running engine needs its weights no more, until its successor fails.
    planned = {(one.repo, one.commit) for model in models for one in model.downloads}
    lost = [one for release in running for one in lacking(release.entry, release.weights, release.snapshot)]
    downloads += [one for one in lost if (one.repo, one.commit) not in planned]
    missing = {
        "nftables": not shutil.which("nft"),
        "images": [model.name for model in models if model.nodes or not model.kept_release],
        "versions": any(model.image == model.entry.image and not model.kept_release for model in models),
        "files": bool(downloads or incomplete),
        "downloads": list(map(asdict, downloads)),
        "copies": [{**asdict(one), "peer": vars(model.peer)} for model in copied for one in model.downloads],
        "extra_files": [asdict(file) for model in incomplete for file in model.entry.extra_files],
    }
    return missing if any(missing.values()) else {}
