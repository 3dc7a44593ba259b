"""Everything that can refuse a deployment before the host changes, and what the later phases need to know."""

from __future__ import annotations

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._engine.engine import live_engines
from .._engine.hand_made import HandMade, find_hand_made
from .._engine.key import clean_key, read_key
from .._engine.release import Release, by_name, digest, load_release, port_pair, weights_source
from .._engine.sockets import LISTENING, local_ports
from .._engine.state import load_state
from .._errors import SparkedgeError
from .._host.gpu import gpu_facts
from .._host.preflight import problems
from .._image.images import find_image
from .._meminfo import read_meminfo
from .._weights.manifest import snapshot_is_whole
from .._weights.source import absolute_path, parse_cache_dir
from .compose import EXTRA_FILES
from .holds import apply_holds
from .peers import check_group, check_key, ranked, shared_pins
from .ports import assign_ports
from .requests import unfinished_switch
from .routes import own_addresses

WEIGHTS_KEYS = ("commit", "model_config", "checkpoint_gib")
Params = Mapping[str, Any]


def preflight(params: Params) -> dict[str, Any]:
    if waiting := unfinished_switch(params["wait"]):
        return waiting
    if found := problems(params["gpu"]):
        raise SparkedgeError("\n".join(found))
    key = clean_key(params["api_key"], "spark_vllm_api_key")
    check_key(key, params["api_key_is_new"], params["peers"], params["left_out"])

    state = load_state()
    current = by_name(state.current)
    rejected = {release_id: digest(load_release(release_id).entry) for release_id in state.rejected}
    entries, held = _entries(params, current, set(rejected.values()))
    _refuse_two_changes(key, entries, current)
    hand_made = None if current else _hand_made(params)

    running = [load_release(engine.release) for engine in live_engines()]
    ours = {port for release in running for port in port_pair(release.port)} | (
        {hand_made.port} if hand_made else set()
    )
    ports = assign_ports(entries, {name: one.port for name, one in current.items()}, set(local_ports(LISTENING)) - ours)
    models = [_model(entry, ports[entry["name"]], current.get(entry["name"]), held, params) for entry in entries]
    credits = [{"name": release.name, "budget_gib": release.budget_gib} for release in running]
    if hand_made:
        credits.append({"name": "hand-made", "budget_gib": hand_made.utilization * read_meminfo()["MemTotal"]})
    asked = {digest(entry) for entry in params["models"]}
    return {
        "finished": True,
        "models": models,
        "lookups": [_lookup(model, params["host"]) for model in models if not model["resolved"]],
        "running": credits,
        "rejected": [release_id for release_id, entry in rejected.items() if entry in asked],
        "takes_over": hand_made.container if hand_made else "",
        "has_nftables": bool(shutil.which("nft")),
        "addresses": own_addresses(),
        "vram_gib": (gpu_facts() or {}).get("vram_gib") if params["gpu"] else None,
        "warnings": [f"{name} was rolled back from, so its entry is skipped until you change it." for name in held],
    }


def _entries(params: Params, current: Mapping[str, Release], rejected: set[str]) -> tuple[list[Any], list[str]]:
    hosts = list(params["peers"])
    own = [entry for entry in params["models"] if not entry["nodes"] or params["host"] in ranked(entry, hosts)]
    for entry in filter(lambda entry: entry["nodes"], own):  # A group is rolled back by its leader alone.
        rejected = rejected | ({digest(entry)} & set(params["peers"][ranked(entry, hosts)[0]].get("rejected", ())))
    if params["update"]:  # Only the commit or the image was rejected, and a newer one may be there.
        rejected = rejected - {digest(release.entry) for release in current.values()}
    return apply_holds(own, {name: release.entry for name, release in current.items()}, rejected)


def _refuse_two_changes(key: str, entries: list[Any], current: Mapping[str, Release]) -> None:
    """A failed switch would end the run with a new key on the engine and the old one on the edge."""
    changed = entries != [release.entry for release in current.values()]
    if changed and read_key() not in ("", key) and live_engines():
        raise SparkedgeError("The engine key and the models both change. Change the key in a run of its own.")


def _hand_made(params: Params) -> HandMade | None:
    if not params["take_over"]:
        return None
    folder = absolute_path(params["take_over"], "spark_vllm_take_over")
    if not folder.is_dir():
        raise SparkedgeError(f"spark_vllm_take_over: {folder} is not a folder. Name the one that holds compose.yml.")
    found = find_hand_made(folder)
    if found and found.cache_dir and found.cache_dir != parse_cache_dir(params["cache_dir"]):
        raise SparkedgeError(f"To keep the weights that are here, set spark_vllm_cache_dir: {found.cache_dir}")
    return found if found and found.running else None


def _model(entry: Params, port: int, deployed: Release | None, held: list[str], params: Params) -> dict[str, Any]:
    stays = not params["update"] or entry["name"] in held
    source = weights_source(entry)
    pins = shared_pins(params["peers"]) if stays and not entry["path"] else {}
    if stays and deployed and deployed.source == source and not entry["path"]:
        pins[source] = deployed.weights
    weights = params["weights"].get(_lookup(entry, params["host"])["key"]) or pins.get(source)
    same_image = stays and deployed and deployed.entry["image"] == entry["image"] and find_image(deployed.image["id"])
    nodes = ranked(entry, list(params["peers"]))
    model = {
        **entry,
        **{key: weights[key] for key in WEIGHTS_KEYS if weights},
        "entry": entry,
        "resolved": bool(weights),
        "port": port,
        "ports": list(port_pair(port)),
        "nodes": nodes,
        "rank": nodes.index(params["host"]) if nodes else 0,
        "image": deployed.image["id"] if deployed and same_image else entry["image"],
        "update_image": not stays,
        "peer": None,
    }
    if nodes and nodes[0] != params["host"] and (addresses := params["peers"][nodes[0]].get("addresses")):
        model["peer"] = {"host": nodes[0], "address": addresses[0].partition("/")[0]}
    if weights:
        model["needs_files"] = not _has_files(model, parse_cache_dir(params["cache_dir"]))
    if weights and nodes:
        members = [
            {"host": node, "fabric": params["fabrics"].get(node), "image_id": None, "commit": None} for node in nodes
        ]
        check_group(model, members, params["allow_tcp"])
    return model


def _lookup(entry: Params, host: str) -> dict[str, Any]:
    """A repository is looked up once for all hosts, and a folder on each."""
    key = f"{host}:{entry['path']}" if entry["path"] else weights_source(entry)
    return {"key": key, "host": host, **{name: entry[name] for name in ("repo", "revision", "path")}}


def _has_files(model: Params, cache_dir: Path) -> bool:
    extras = all((EXTRA_FILES / file["sha256"]).exists() for file in model["extra_files"])
    return extras and (not model["repo"] or snapshot_is_whole(cache_dir, model["repo"], model["commit"]))
