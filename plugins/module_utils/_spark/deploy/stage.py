"""Write the releases, the key and the settings that the next switch will use. No engine is touched."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from ..._shared import ufw
from ..._shared.errors import SparkedgeError
from ..._shared.files import write_atomic
from ..._shared.masks import mask_compose
from ..._shared.model.planned import HostPlan, Member, PlannedModel, Sizing, port_pair
from ..._shared.model.version import takes_any_name
from ..._shared.model.waking import WAKE_PORT
from ..._shared.model.wire import Wire, build
from ..._shared.program import build_program
from ..._usage import meter
from ..agent.firewall import sync_firewall
from ..agent.key import KEY_FILE, read_key, stage_key, staged_key
from ..agent.release import COMPILED, RELEASES, Release, by_name, engine_of, find_release, load_release
from ..agent.settings import Settings, find_settings
from ..agent.state import BEFORE_FILE, Target, find_staged, load_state
from ..agent.status import replica_of
from ..agent.switch import interruptions
from ..agent.system_host import SystemHost
from ..image.images import find_image
from .agent import install_agent
from .compose import CHAT_TEMPLATE, METER, lacks_meter, read_compose, release_id, render_compose, snapshot_of
from .groups import form_group
from .host_settings import parse_settings
from .options import Host
from .requests import needs_switch


def stage(check_mode: bool, **params: Any) -> Wire:
    host, plan, routes = Host.from_wire(params), HostPlan.from_wire(params["plan"]), params["routes"]
    if not host.key:
        raise SparkedgeError("The engine key is empty, which would turn the engines' check off.")
    installed = install_agent(params["units"], check_mode)
    address = routes[0]["address"] if routes else plan.addresses[0].partition("/")[0]
    given = {**params["settings"], "vram_gib": plan.vram_gib, "budgets_gib": params["plan"].get("budgets_gib", 0.0)}
    settings = parse_settings(given, address, [route["source"] for route in routes], host.gpu)
    sizings = {forecast["name"]: build(Sizing, forecast) for forecast in params["plan"]["forecasts"]}
    members = {
        node: Member.from_wire(models, params["node_images"][node]) for node, models in params["node_models"].items()
    }
    members[host.name] = Member.from_wire(params["plan"]["models"], params["images"])

    state = load_state()
    current, builder = by_name(state.current), Builder(host, address, members)
    built = [builder.build(model, sizings.get(model.name)) for model in plan.models]
    # With spark_vllm_update on, the newest commit may be the very one that was rolled back from.
    rejected = [load_release(known).identity for known in plan.rejected]
    releases = [current.get(new.name, new) if _is_repeat(new, current, rejected) else new for new, _ in built]
    gapless = [name for name, sizing in sizings.items() if sizing.gapless]
    gapless = [one.name for one in releases if one.name in gapless and not _spans(one, current.get(one.name))]
    target = Target([one.id for one in releases], gapless if params["gapless"] else [], plan.rejected, plan.takes_over)

    unwritten = [(release, compose) for release, compose in built if not _is_written(release, compose)]
    new_key, new_settings = staged_key() != host.key, find_settings() != settings
    spark = SystemHost(settings)
    interrupted = interruptions(spark, releases, host.key, target.gapless)
    result = {
        "changed": bool(unwritten or new_key or new_settings or installed["changed"]),
        "is_new": bool(unwritten or new_key or new_settings),
        "takes_over": bool(plan.takes_over),
        "releases": target.releases,
        "address": address,
        "models": [asdict(replica_of(release)) for release in releases],
        "interrupted": interrupted,
        "needs_switch": needs_switch(spark, target, releases, host.key),
        "outlook": list(_outlook(releases, current, interrupted, read_key() != host.key)),
        "warnings": [*_ufw_rules(releases, settings), *_without_meter(built), *_limits(unwritten)],
        "diff": [*installed["diff"], *(_diff(one, compose, current.get(one.name)) for one, compose in unwritten)],
    }
    if not check_mode:
        stage_key(host.key)
        for release, compose in unwritten:
            write_release(release, compose)
        for path in (*RELEASES.glob("*/compose.yml"), *RELEASES.glob("*/release.json")):
            path.chmod(0o600)  # Up to 0.2.0 everybody could read them, and the `env` in them.
        if find_staged() != target:
            target.stage()
        if result["needs_switch"]:
            state.save(BEFORE_FILE)
        if new_settings:
            settings.save()
            sync_firewall(settings)
    return result


@dataclass(frozen=True)
class Builder:
    host: Host
    address: str
    members: Mapping[str, Member]  # this host, and those that are in a group with it

    def build(self, model: PlannedModel, sizing: Sizing | None) -> tuple[Release, str]:
        """The release and its compose file."""
        host, entry = self.host, model.entry
        if model.weights is None:
            raise SparkedgeError(f"The weights of {model.name} are not looked up.")
        group = form_group(model, self.members, host.fabrics, host.allow_tcp) if model.nodes else None
        fabric = host.fabrics[host.name] if group else None
        if fabric and fabric.address == self.address:
            raise SparkedgeError(
                f"The edge reaches this host over {fabric.interface}, and a fabric admits only its group and SSH. "
                "Give the nodes a link of their own, and name it in spark_vllm_fabric_interface."
            )
        if all(self.members[node].models[model.name].kept_release for node in model.nodes or [host.name]):
            kept = load_release(model.kept_release)
            return kept.with_entry(entry), read_compose(kept)
        if sizing is None:
            raise SparkedgeError(f"{model.name} has no forecast. A disabled model keeps the release that it has.")
        image = self.members[host.name].images[model.name]
        checks_names = entry.kind.is_native and not takes_any_name(image.vllm_version)
        release = Release(
            id="",
            entry=entry,
            weights=model.weights,
            image=image,
            snapshot=snapshot_of(entry, model.weights, host.cache_dir),
            port=model.port,
            vllm_args=sizing.vllm_args,
            max_model_len=sizing.max_model_len,
            budget_gib=sizing.budget_gib,
            group=group,
            engine_names=entry.served_names if checks_names else None,
        )
        found = find_image(image.id) if image.id else None
        compose = render_compose(release, host.cache_dir, host.gpu, fabric, found.python_path if found else "")
        return replace(release, id=release_id(entry, compose)), compose


def _is_repeat(new: Release, current: Mapping[str, Release], rejected: Sequence[object]) -> bool:
    return new.identity in rejected and not (new.name in current and current[new.name].identity == new.identity)


def _spans(*releases: Release | None) -> bool:
    return any(release and release.group for release in releases)


def _is_written(release: Release, compose: str) -> bool:
    found = find_release(release.id)
    files = [".env", *(name for name in (CHAT_TEMPLATE, METER) if f'"./{name}"' in compose)]
    is_whole = all(os.path.lexists(release.folder / name) for name in files)
    return is_whole and found is not None and found.entry == release.entry and read_compose(found) == compose


def write_release(release: Release, compose: str) -> None:
    COMPILED.mkdir(mode=0o700, parents=True, exist_ok=True)  # vLLM has written its key into cache files
    write_atomic(release.folder / "compose.yml", compose, 0o600)
    if release.entry.chat_template:
        write_atomic(release.folder / CHAT_TEMPLATE, release.entry.chat_template)
    write_atomic(release.folder / METER, build_program(meter))
    if not (release.folder / ".env").is_symlink():
        (release.folder / ".env").symlink_to(KEY_FILE)
    release.save()  # last, as the sign that the folder is whole


def _outlook(
    releases: Sequence[Release], current: Mapping[str, Release], interrupted: Sequence[str], new_key: bool
) -> Iterator[str]:
    before, after = ({one.name: one for one in some if one.entry.enabled} for some in (current.values(), releases))
    for name, release in after.items():
        if name not in before:
            yield f"{name} will be started{', gated and stopped' if release.entry.on_demand else ''}."
        elif engine_of(release.id) != engine_of(before[name].id) or new_key:
            gap = "with a gap: this host gives 503 meanwhile" if name in interrupted else "with no gap"
            yield f"{name} will be replaced {gap}."
        elif release.id != before[name].id:
            yield f"{name} keeps its engine, and serves as {', '.join(release.entry.served_names)}."
    yield from (f"{name} will be stopped." for name in before if name not in after)


def _without_meter(built: Sequence[tuple[Release, str]]) -> Iterator[str]:
    if names := [release.name for release, compose in built if release.entry.enabled and lacks_meter(release, compose)]:
        yield (
            f"{', '.join(names)} started under an earlier release of the collection, and may count no tokens, ignore "
            "priorities, and answer on /invocations with no key. Each model's next change mends that. To restart them "
            "now, with the newest weights and image that their entries allow, run with -e spark_vllm_update=true. "
            "That leaves out a model that you rolled back, until you change its entry."
        )


def _limits(built: Sequence[tuple[Release, str]]) -> Iterator[str]:
    """Said once, when the release is new."""
    for release in (release for release, _ in built if release.entry.kind.limits):
        yield f"{release.name} runs on {release.entry.kind.title}. {release.entry.kind.limits}"


def _ufw_rules(releases: Sequence[Release], settings: Settings) -> list[str]:
    report = ufw.status()
    used = [port for release in releases for port in port_pair(release.port)]
    used += [WAKE_PORT] if any(release.entry.on_demand for release in releases) else []
    ports = [str(port) for port in used if ufw.blocks(report, port)]
    return [
        f"ufw on the Spark would block the engine. Run there: "
        f"sudo ufw allow from {network} to any port {','.join(ports)} proto tcp"
        for network in (settings.allowed_networks if ports else ())
    ]


def _diff(release: Release, compose: str, old: Release | None) -> dict[str, str]:
    return {
        "before_header": str(old.folder / "compose.yml") if old else "/dev/null",
        "before": mask_compose(read_compose(old)) if old else "",
        "after_header": str(release.folder / "compose.yml"),
        "after": mask_compose(compose),
    }
