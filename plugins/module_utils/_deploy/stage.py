"""Write the releases, the key and the settings that the next switch will use. No engine is touched."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from .._edge import ufw
from .._engine.firewall import sync_firewall
from .._engine.key import KEY_FILE, clean_key, read_key, write_key
from .._engine.release import Group, Release, by_name, digest, find_release, port_pair
from .._engine.settings import Settings, load_settings
from .._engine.state import Deployment, load_staged, load_state
from .._errors import SparkedgeError
from .._files import write_atomic
from .._weights.manifest import snapshot_path
from .._weights.source import parse_cache_dir
from .compose import CHAT_TEMPLATE, COMPILED, render_compose
from .host_settings import parse_settings
from .peers import check_group, group_id
from .preflight import WEIGHTS_KEYS

Params = Mapping[str, Any]


def stage(params: Params, check_mode: bool) -> dict[str, Any]:
    plan, routes = params["plan"], params["routes"]
    address = routes[0]["address"] if routes else plan["addresses"][0].partition("/")[0]
    given = {**params["settings"], "vram_gib": plan["vram_gib"]}
    settings = parse_settings(given, address, [route["source"] for route in routes], params["gpu"])
    key = clean_key(params["api_key"], "spark_vllm_api_key")
    if not key:
        raise SparkedgeError("The engine key is empty, which would turn vLLM's check off.")

    current = by_name(load_state().current)
    built = [_build(*parts, settings, params) for parts in zip(plan["models"], params["forecasts"], params["images"])]
    # With spark_vllm_update on, the newest commit may be the very one that was rolled back from.
    releases = [current.get(new.name, new) if new.id in plan["rejected"] else new for new, _ in built]
    gapless = [forecast["name"] for forecast in params["forecasts"] if forecast["gapless"] and params["gapless"]]
    deployment = Deployment(
        releases=[release.id for release in releases],
        gapless=[one.name for one in releases if one.name in gapless and not _spans(one, current.get(one.name))],
        rejected=plan["rejected"],
        takes_over=plan["takes_over"],
    )
    unwritten = [(release, compose) for release, compose in built if not _is_written(release, compose)]
    new_key, new_settings = read_key() != key, load_settings() != settings
    result = {
        "changed": bool(unwritten or new_key or new_settings),
        "releases": deployment.releases,
        "address": address,
        "outlook": list(_outlook(releases, current, deployment, new_key)),
        "warnings": _ufw_rules(releases, settings),
        "diff": [_diff(release, compose, current.get(release.name)) for release, compose in unwritten],
    }
    if not check_mode:
        if new_key:
            write_key(key)
        for release, compose in unwritten:
            _write(release, compose)
        if load_staged() != deployment:
            deployment.stage()
        if new_settings:
            settings.save()
            sync_firewall(settings)
    return result


def _build(model: Params, forecast: Params, image: Params, settings: Settings, params: Params) -> tuple[Release, str]:
    cache_dir = parse_cache_dir(params["cache_dir"])
    fabric = params["fabrics"][params["host"]] if model["nodes"] else None
    release = Release(
        id="",
        entry=model["entry"],
        weights={key: model[key] for key in WEIGHTS_KEYS},
        image={key: image[key] for key in ("id", "vllm_version", "command")},
        snapshot=model["path"] or str(snapshot_path(cache_dir, model["repo"], model["commit"])),
        port=model["port"],
        vllm_args=forecast["vllm_args"],
        max_model_len=forecast["max_model_len"],
        budget_gib=forecast["budget_gib"],
        group=_group(model, image["id"], fabric, settings, params) if fabric else None,
    )
    compose = render_compose(release, cache_dir, settings.gpu, fabric)
    # The id covers just what the engine sees, so only a change that reaches the engine restarts it.
    return replace(release, id=f"{release.name}-{digest([compose, model['chat_template']])}"), compose


def _group(model: Params, image_id: str | None, fabric: Params, settings: Settings, params: Params) -> Group:
    nodes: list[dict[str, Any]] = []
    for host in model["nodes"]:
        node = {"host": host, "fabric": None, "image_id": None, "commit": None}
        for theirs, image in zip(params["node_models"][host], params["node_images"][host]):
            if theirs["entry"] == model["entry"]:
                node.update(fabric=params["fabrics"][host], image_id=image["id"], commit=theirs["commit"])
        nodes.append(node)
    check_group(model, nodes, params["allow_tcp"])
    if fabric["address"] == settings.address:
        raise SparkedgeError(
            f"The edge reaches this host over {fabric['interface']}, and a fabric admits only its group and SSH. "
            "Give the nodes a link of their own, and name it in spark_vllm_fabric_interface."
        )
    addresses = [node["fabric"]["address"] for node in nodes]
    interfaces = [link["interface"] for link in (fabric, *fabric["twins"])]
    return Group(group_id(model, image_id, addresses), model["nodes"].index(params["host"]), addresses, interfaces)


def _spans(*releases: Release | None) -> bool:
    return any(release and release.group for release in releases)


def _is_written(release: Release, compose: str) -> bool:
    found, file = find_release(release.id), release.folder / "compose.yml"
    return found is not None and found.entry == release.entry and file.exists() and file.read_text("utf-8") == compose


def _write(release: Release, compose: str) -> None:
    COMPILED.mkdir(mode=0o700, parents=True, exist_ok=True)  # vLLM has written its key into cache files
    write_atomic(release.folder / "compose.yml", compose)
    if release.entry["chat_template"]:
        write_atomic(release.folder / CHAT_TEMPLATE, release.entry["chat_template"])
    if not (release.folder / ".env").is_symlink():
        (release.folder / ".env").symlink_to(KEY_FILE)
    release.save()  # last, as the sign that the folder is whole


def _outlook(
    releases: Sequence[Release], current: Mapping[str, Release], deployment: Deployment, new_key: bool
) -> Iterator[str]:
    for release in releases:
        if release.name not in current:
            yield f"{release.name} will be started."
        elif release.id != current[release.name].id or new_key:
            gap = "with no gap" if release.name in deployment.gapless else "with a gap: this host gives 503 meanwhile"
            yield f"{release.name} will be replaced {gap}."
    yield from (f"{name} will be stopped." for name in current if name not in {one.name for one in releases})


def _ufw_rules(releases: Sequence[Release], settings: Settings) -> list[str]:
    report = ufw.status()
    ports = [str(port) for release in releases for port in port_pair(release.port) if ufw.blocks(report, port)]
    return [
        f"ufw on the Spark would block the engine. Run there: "
        f"sudo ufw allow from {network} to any port {','.join(ports)} proto tcp"
        for network in (settings.allowed_networks if ports else ())
    ]


def _diff(release: Release, compose: str, old: Release | None) -> dict[str, str]:
    before = old.folder / "compose.yml" if old else None
    return {
        "before_header": str(before or "/dev/null"),
        "before": before.read_text("utf-8") if before and before.exists() else "",
        "after_header": str(release.folder / "compose.yml"),
        "after": compose,
    }
