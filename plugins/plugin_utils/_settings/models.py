"""The inventory's model entries, laid over their profiles and checked."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from ...module_utils._shared.coerce import (
    as_bool,
    as_fraction,
    as_gib,
    as_int,
    as_list,
    as_mapping,
    as_text,
    reject_unknown,
    suggest,
)
from ...module_utils._shared.errors import SparkedgeError
from ...module_utils._shared.model.checks import as_checks
from ...module_utils._shared.model.detection import task_by_flags
from ...module_utils._shared.model.engines.kind import EngineKind
from ...module_utils._shared.model.engines.other import OTHER
from ...module_utils._shared.model.engines.table import as_engine
from ...module_utils._shared.model.engines.vllm import VLLM
from ...module_utils._shared.model.entry import Entry
from ...module_utils._shared.model.environment import clean_env
from ...module_utils._shared.model.flags import PARALLEL_SIZES, SIZING_FLAGS
from ...module_utils._shared.model.references import MODEL, Reference, references
from ...module_utils._shared.model.task import TASKS
from ...module_utils._shared.model.version import version_of_image
from .._recipes.command import read_command
from .._recipes.files import read_recipe_file
from .._recipes.profile import Import, Wishes, import_recipe, too_few_nodes, ungranted
from .._recipes.recipe import Recipe
from .._recipes.sources import parse_image, parse_repo, split_quant
from .adapters import add_adapters
from .engines import choose_engine, read_words, refuse_owned, refuse_what_it_lacks, settle_quant, unfilled
from .fields import (
    as_chat_template,
    as_extra_file,
    as_folder,
    as_mount,
    as_revision,
    as_security_option,
    as_served_name,
    as_task,
    given_keys,
)

_RECIPE_KEYS = (
    "chat_template",
    "concurrency",
    "draft_config",
    "draft_gib",
    "engine",
    "engine_args",
    "env",
    "extra_files",
    "image",
    "memory_gib",
    "path",
    "repo",
    "revision",
    "task",
    "vllm_args",
)
BASES = ("command", "profile", "recipe")
_GRANTS = ("accept_risk", "mounts", "security_options", "trust_mods")
SERVICE_KEYS = ("aliases", "enabled", "idle_minutes", "on_demand")
_ENTRY_KEYS = (*_RECIPE_KEYS, *BASES, *_GRANTS, *SERVICE_KEYS, "adapters", "gate", "name", "nodes", "port", "service")
_ABOUT_THE_WEIGHTS = ("checkpoint_gib", "gate", "model_config", "published_speed")
_PROFILE_KEYS = (
    *_RECIPE_KEYS,
    *_ABOUT_THE_WEIGHTS,
    "alternatives",
    "differences",
    "max_utilization",
    "min_nodes",
    "needs_security_options",
    "risk",
    "sources",
    "summary",
    "vllm_version",
)
_OTHER_TOOLS_KEYS = {
    "environment": "env",
    "extra_args": "vllm_args",
    "flags": "vllm_args",
    "lora_modules": "adapters",
    "loras": "adapters",
    "model": "repo",
    "security_opt": "security_options",
    "volumes": "mounts",
}


def resolve_models(entries: object, profiles: Mapping[str, Any]) -> list[Entry]:
    listed = as_list(entries, "spark_vllm_models")
    if not listed:
        raise SparkedgeError(
            "spark_vllm_models is empty. Name at least one model; to remove every model, run the teardown playbook."
        )
    models = [_resolve(entry, f"spark_vllm_models[{index}]", profiles) for index, entry in enumerate(listed)]
    if not any(model.enabled for model in models):
        raise SparkedgeError("Every entry of spark_vllm_models has `enabled: false`. To stop them all, run pause.yml.")
    _reject_repeats([model.name for model in models], "name")
    _reject_repeats([name for model in models for name in (*model.served_names, *model.adapters)], "name or alias")
    _reject_repeats([model.port for model in models if model.port], "port")
    for index, model in enumerate(models):
        # Where two entries share a repository, its id reaches the first.
        is_taken = any(model.repo in (*other.served_names, *other.adapters) for other in models)
        if model.repo and model.enabled and not is_taken:
            models[index] = replace(model, served_names=[model.served_names[0], model.repo, *model.served_names[1:]])
    return models


def typed_keys(typed: object, where: str) -> dict[str, Any]:
    """An entry may be a profile, a repository or a command alone."""
    if isinstance(typed, str) and not typed.lstrip().startswith("{"):
        typed = {"command" if " " in typed.strip() else "repo" if "/" in typed else "profile": typed}
    return given_keys(typed, where)


def _resolve(typed: object, where: str, profiles: Mapping[str, Any]) -> Entry:
    entry = typed_keys(typed, where)
    _reject_unknown_keys(entry, where)
    if len(bases := [key for key in BASES if key in entry]) > 1:
        raise SparkedgeError(f"{where} has both `{bases[0]}` and `{bases[1]}`. Keep one.")
    profile = _find_profile(entry["profile"], where, profiles) if "profile" in entry else None
    nodes = [as_text(node, f"{where}.nodes") for node in as_list(entry.get("nodes"), f"{where}.nodes")]
    _reject_repeats(nodes, "node")
    engine, published = _find_engine(entry, profiles.get(profile or "", {}), len(nodes) or 1, where)
    refuse_what_it_lacks(engine, entry, where)
    wishes = _read_wishes(entry, engine, len(nodes) or 1, where)
    imported = import_recipe(published, wishes) if published else Import({}, None, [], [])
    base = (
        _read_profile(profile, profiles, engine)
        if profile
        else _read_recipe(imported.profile, engine, ".".join([where, *bases]))
    )
    recipe = _overlay(base, wishes.keys)
    if wishes.nodes < (least := recipe.pop("min_nodes", 1)):
        imported.obstacles.append(too_few_nodes(f"The profile {profile}", least))
    imported.obstacles.extend(ungranted(f"The profile {profile}", recipe.pop("needs_security_options", ()), wishes))
    recipe["quant"] = settle_quant(engine, recipe.get("quant"), where)
    words = read_words(entry, where) if engine is OTHER else []
    if engine is OTHER:
        imported.obstacles.extend(unfilled(recipe, words, where))
    elif not recipe.get("repo") and not recipe.get("path"):
        raise SparkedgeError(f"{where} names no model. Give it a `profile`, a `recipe`, a `repo` or a `path`.")
    if not recipe.setdefault("image", engine.image):
        example = ", such as nvcr.io/nvidia/vllm:26.10.pre1-py3" if engine.is_native else ""
        raise SparkedgeError(f"{where} has no `image`. Give one{example}.")

    flags, adapter_mounts = add_adapters(recipe["vllm_args"], entry.get("adapters"), f"{where}.adapters")
    recipe.update(vllm_args=flags, is_task_open="task" not in recipe)
    recipe["is_size_open"] = engine.is_native and not _is_sized(recipe)
    # A recipe's own parallel sizes are already fitted to the nodes, or an obstacle says why not.
    if len(nodes) > 1 and not imported.obstacles:
        _spread(flags, len(nodes), {**imported.profile.get("vllm_args", {}), **wishes.keys["vllm_args"]}, where)

    on_demand = as_bool(entry.get("on_demand", False), f"{where}.on_demand")
    if on_demand and len(nodes) > 1:
        raise SparkedgeError(f"{where} has `on_demand` and `nodes`. A model that spans Sparks is always resident.")

    default_name = (
        profile or (recipe.get("repo") or recipe.get("path") or recipe["image"].partition(":")[0]).rpartition("/")[2]
    )
    names = [entry.get("name", default_name), *as_list(entry.get("aliases"), f"{where}.aliases")]
    served_names = list(dict.fromkeys(as_served_name(name, where) for name in names))
    recipe.setdefault("vllm_version", version_of_image(recipe["image"]) if engine.is_native else None)
    gate = as_checks(entry.get("gate"), f"{where}.gate", recipe.pop("gate", None))
    return Entry(
        **recipe,
        name=re.sub(r"[^a-z0-9_.-]", "-", served_names[0].lower()),
        served_names=served_names,
        engine=engine.name,
        words=words,
        profile=profile,
        accept_risk=as_bool(entry.get("accept_risk", False), f"{where}.accept_risk"),
        gate=gate,
        # The second port of a model is 10000 higher.
        port=as_int(entry["port"], f"{where}.port", minimum=1, maximum=55535) if "port" in entry else None,
        nodes=nodes,
        on_demand=on_demand,
        idle_minutes=_idle_minutes(entry, on_demand, where),
        enabled=as_bool(entry.get("enabled", True), f"{where}.enabled"),
        mods=imported.mods,
        mounts=[*wishes.mounts, *adapter_mounts],
        security_options=wishes.security_options,
        dropped=imported.dropped,
        obstacles=imported.obstacles,
    ).with_task(TASKS[recipe["task"]] if "task" in recipe else task_by_flags(flags))


def _idle_minutes(entry: Mapping[str, Any], on_demand: bool, where: str) -> float | None:
    if "idle_minutes" not in entry:
        return None
    if not on_demand:
        raise SparkedgeError(f"{where}.idle_minutes needs `on_demand: true`, or nothing would start the model again.")
    typed = str(entry["idle_minutes"]).strip()
    if not (re.fullmatch(r"\d*\.?\d+", typed, re.ASCII) and float(typed)):
        raise SparkedgeError(f"{where}.idle_minutes must be a number above 0, such as 30, not {typed!r}.")
    return float(typed)


def _read_wishes(entry: Mapping[str, Any], engine: EngineKind, nodes: int, where: str) -> Wishes:
    def each(key: str) -> list[tuple[object, str]]:
        return [(item, f"{where}.{key}") for item in as_list(entry.get(key), f"{where}.{key}")]

    return Wishes(
        keys=_read_recipe(entry, engine, where),
        nodes=nodes,
        trust_mods=as_bool(entry.get("trust_mods", False), f"{where}.trust_mods"),
        mounts=[as_mount(*item) for item in each("mounts")],
        security_options=[as_security_option(*item) for item in each("security_options")],
    )


def _find_engine(
    entry: Mapping[str, Any], profile: Mapping[str, Any], nodes: int, where: str
) -> tuple[EngineKind, Recipe | None]:
    """With the recipe or the command that the entry names, which shows its own."""
    own = as_engine(entry.get("engine", VLLM.name), f"{where}.engine")
    service, recipe = as_text(entry.get("service", ""), f"{where}.service"), None
    if "recipe" in entry:
        recipe = read_recipe_file(entry["recipe"], nodes, service, f"{where}.recipe", own)
    elif service:
        raise SparkedgeError(
            f"{where} has `service`, which chooses within the file of a `recipe`. Give one, or remove it."
        )
    elif "command" in entry and own is not OTHER:
        read_command(entry["command"], recipe := Recipe(f"{where}.command", engine=own))
    base = {"engine": VLLM.name, **given_keys(profile, where)} if profile else {}
    return choose_engine(entry, {"engine": recipe.engine.name} if recipe else base, where), recipe


def _reject_unknown_keys(entry: Mapping[str, Any], where: str) -> None:
    for key in entry:
        if key in _OTHER_TOOLS_KEYS:
            raise SparkedgeError(f"{where} has an unknown key '{key}'. Did you mean '{_OTHER_TOOLS_KEYS[key]}'?")
        if key.startswith(("enable_", "enforce_", "gpu_", "kv_", "max_", "tensor_", "trust_remote")):
            raise SparkedgeError(f"{where} has an unknown key '{key}'. Flags go under vllm_args or engine_args.")
    reject_unknown(entry, _ENTRY_KEYS, where)


def _find_profile(typed: object, where: str, profiles: Mapping[str, Any]) -> str:
    name = re.sub(r"\.ya?ml$", "", as_text(typed, f"{where}.profile").lower())
    if name not in profiles:
        word = name.rpartition("/")[2]
        matching = [one for one in sorted(profiles) if word in one]
        advice = suggest(word, profiles) if len(matching) < 2 else f" These match: {', '.join(matching)}."
        advice = advice or f" The profiles are: {', '.join(sorted(profiles))}."
        raise SparkedgeError(f"{where} names the profile '{name}', which does not exist.{advice}")
    return name


def _read_profile(name: str, profiles: Mapping[str, Any], engine: EngineKind) -> dict[str, Any]:
    where = f"profile {name}"
    profile = given_keys(profiles[name], where)
    reject_unknown(profile, _PROFILE_KEYS, where)
    readers: dict[str, Callable[[Any, str], object]] = {
        "checkpoint_gib": as_gib,
        "gate": as_checks,
        "max_utilization": as_fraction,
        "min_nodes": as_int,
        "model_config": as_mapping,
        "needs_security_options": as_list,
        "published_speed": as_mapping,
        "vllm_version": as_text,
    }
    facts = {key: read(profile[key], f"{where}.{key}") for key, read in readers.items() if key in profile}
    return {**_read_recipe(profile, engine, where), **facts}


def _read_recipe(given: Mapping[str, Any], engine: EngineKind, where: str) -> dict[str, Any]:
    """The keys that a profile and an entry share, cleaned."""
    for pair in (("engine_args", "vllm_args"), ("repo", "path")):
        if all(key in given for key in pair):
            raise SparkedgeError(f"{where} has both `{pair[0]}` and `{pair[1]}`. Keep one.")
    flags = "engine_args" if "engine_args" in given else "vllm_args"
    recipe: dict[str, Any] = {
        "vllm_args": engine.clean_flags(given.get(flags), f"{where}.{flags}"),
        "env": clean_env(given.get("env"), f"{where}.env"),
    }
    refuse_owned(engine, recipe["vllm_args"], f"{where}.{flags}")
    refuse_owned(engine, recipe["env"], f"{where}.env")
    if "repo" in given:
        repo, recipe["quant"] = split_quant(as_text(given["repo"], f"{where}.repo"))
        recipe["repo"], revision = parse_repo(repo, f"{where}.repo")
        recipe.update({"revision": revision} if revision else {})
    if "path" in given:
        path, recipe["quant"] = split_quant(as_text(given["path"], f"{where}.path"))
        recipe["path"] = as_folder(path, f"{where}.path")
    readers = {
        "chat_template": as_chat_template,
        "concurrency": lambda value, name: as_int(value, name, minimum=1),
        "draft_config": as_mapping,
        "draft_gib": as_gib,
        "extra_files": lambda value, name: [as_extra_file(item, name) for item in as_list(value, name)],
        "image": parse_image,
        "memory_gib": as_gib,
        "revision": as_revision,
        "task": as_task,
    }
    recipe.update({key: read(given[key], f"{where}.{key}") for key, read in readers.items() if key in given})
    for flag in SIZING_FLAGS:
        if "concurrency" in recipe and recipe["vllm_args"].get(flag):
            raise SparkedgeError(f"{where} sets both concurrency and {flag}, which follows from it. Keep one.")
    return recipe


def _overlay(profile: Mapping[str, Any], entry: Mapping[str, Any]) -> dict[str, Any]:
    """The entry over its profile, less whatever the profile says about a part that the entry replaces."""
    stale: list[str] = []
    if any(entry.get(key, profile.get(key)) != profile.get(key) for key in ("repo", "path", "quant")):
        stale += ["repo", "path", "quant", "memory_gib", "revision", *_ABOUT_THE_WEIGHTS]
    if entry.get("image", profile.get("image")) != profile.get("image"):
        stale += ["vllm_version"]
    if "speculative_config" in entry["vllm_args"] and _drafts(entry) != _drafts(profile):
        stale += ["draft_config", "draft_gib"]
    if _is_sized(entry):
        stale += ["concurrency", *SIZING_FLAGS]
    recipe = {**{key: value for key, value in profile.items() if key not in stale}, **entry}
    for section in ("vllm_args", "env"):
        inherited = {
            name: value
            for name, value in profile.get(section, {}).items()
            if name not in SIZING_FLAGS or name not in stale
        }
        recipe[section] = {name: value for name, value in {**inherited, **entry[section]}.items() if value is not None}
    return recipe


def _drafts(recipe: Mapping[str, Any]) -> list[Reference]:
    return [one for one in references(recipe.get("vllm_args", {})) if one.kind == MODEL]


def _is_sized(recipe: Mapping[str, Any]) -> bool:
    return "concurrency" in recipe or any(recipe["vllm_args"].get(flag) for flag in SIZING_FLAGS)


def _spread(flags: dict[str, Any], nodes: int, own_flags: Mapping[str, Any], where: str) -> None:
    if not any(own_flags.get(size) for size in PARALLEL_SIZES):
        flags["tensor_parallel_size"] = nodes
    ranks = math.prod(flags.get(size, 1) for size in PARALLEL_SIZES)
    if ranks % nodes:
        raise SparkedgeError(
            f"{where} has {nodes} nodes, but its parallel sizes make {ranks} ranks. Leave tensor_parallel_size out."
        )


def _reject_repeats(values: list[Any], what: str) -> None:
    for index, value in enumerate(values):
        if value in values[:index]:
            raise SparkedgeError(f"spark_vllm_models has the {what} '{value}' twice. Change or remove one.")
