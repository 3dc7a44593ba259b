"""The recipes of sparkrun, and those of eugr/spark-vllm-docker, which are its version 1."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from ...module_utils._shared.coerce import as_bool, as_int, as_list, as_mapping, as_text
from ...module_utils._shared.errors import SparkedgeError
from ...module_utils._shared.model.environment import clean_env
from .command import read_command
from .docker import ask_for
from .overrides import apply_overrides
from .recipe import Recipe
from .shell import LONGEST_COMMAND, expand
from .sources import PUBLISHED

_READ = (
    *("build_args", "builder", "cluster_only", "command", "container", "defaults", "env", "executor_config"),
    *("max_nodes", "min_nodes", "mode", "model", "model_revision", "mods", "overrides", "pre_exec", "recipe_version"),
    *("runtime", "solo_only", "volumes"),
)
_PROSE = ("description", "maintainer", "metadata", "min_sparkrun_version", "name", "runtime_version")
_B12X = {"--exp-b12x", "--experimental-b12x"}
_BUILDS_NOTHING = {"--tf5", "--pre-tf", "--pre-transformers", *_B12X}
_DOCKER_OPTIONS = {"devices": "--device", "volumes": "--volume"}


def is_sparkrun(document: Mapping[str, Any]) -> bool:
    """A file for vLLM's --config has a `model` too, and beside it only flags."""
    own = {*_READ, *_PROSE, "runtime_config"} - {"model"}
    return bool({"model", "command"} & document.keys()) and (len(document) == 1 or bool(own & document.keys()))


def read_sparkrun(whole: Mapping[str, Any], nodes: int, recipe: Recipe) -> None:
    where = recipe.where
    document = {**as_mapping(whole.get("runtime_config"), f"{where}: runtime_config"), **whole, "runtime_config": None}
    runtime = as_text(document.get("runtime", "vllm"), f"{where}: runtime")
    recipe.note_runtime(runtime)
    if not (recipe.engine.is_native or document.get("command")):
        raise SparkedgeError(
            f"{where} has no `command`, and its defaults are not {recipe.engine.title}'s flags. Add one."
        )
    document = apply_overrides(document, nodes, where)
    _read_nodes(document, recipe)
    _read_image(document, recipe)
    _read_container(document, recipe)
    recipe.dropped += [key for key, value in document.items() if value and key not in (*_READ, *_PROSE)]

    texts = {key: as_text(document[key], f"{where}: {key}") for key in ("model", "command") if key in document}
    recipe.model = recipe.repo = texts.get("model")
    recipe.revision = document.get("model_revision")
    defaults = {key: value for key, value in document["defaults"].items() if value is not None}
    values = {**defaults, "model": recipe.model}
    for name, value in clean_env(document["env"], f"{where}: env").items():
        if value is not None:
            recipe.env[name] = expand(value, recipe.env) if "$" in value else value
    if "command" in texts:
        read_command(fill(texts["command"], values, where, escapes="{{" in texts["command"]), recipe)
    else:
        for key, value in defaults.items():
            if not any(f"{{{key}}}" in str(other) for other in defaults.values()):
                flag = f"{key}_size" if key.endswith("_parallel") and not key.startswith("enable") else key
                recipe.flags.append((flag, fill(value, values, where) if isinstance(value, str) else value))
    recipe.mods = [as_text(mod, f"{where}: mods") for mod in as_list(document.get("mods"), f"{where}: mods")]
    hooks = document.get("pre_exec") or []
    for hook in hooks if isinstance(hooks, list) else [hooks]:
        recipe.hooks.append(fill(hook, values, where) if isinstance(hook, str) else hook)


def fill(template: str, values: Mapping[str, Any], where: str, escapes: bool = False, depth: int = 0) -> str:
    """Each {name} filled in. Any other brace stays, so JSON needs no escapes; with `escapes`, two stand for one."""

    def value_of(found: re.Match[str]) -> str:
        value = values.get(found[1] or "")
        if value is None:
            return found[0] if found[1] else found[0][0]
        return fill(value, values, where, depth=depth + 1) if isinstance(value, str) else json.dumps(value, default=str)

    filled = (
        re.sub(r"\{\{|\}\}|\{([\w.-]+)\}" if escapes else r"\{([\w.-]+)\}", value_of, template) if depth < 8 else None
    )
    if filled is None or len(filled) > LONGEST_COMMAND:
        raise SparkedgeError(f"{where} has defaults that refer to each other without end. Give them plain values.")
    return filled


def _read_nodes(document: Mapping[str, Any], recipe: Recipe) -> None:
    def is_only(mode: str) -> bool:
        return document.get("mode") == mode or as_bool(
            document.get(f"{mode}_only", False), f"{recipe.where}: {mode}_only"
        )

    least = as_int(document.get("min_nodes", 1), f"{recipe.where}: min_nodes", minimum=1)
    recipe.min_nodes = max(least, 2 if is_only("cluster") else 1)
    if is_only("solo") or "max_nodes" in document:
        recipe.max_nodes = as_int(document.get("max_nodes", 1), f"{recipe.where}: max_nodes", minimum=1)


def _read_image(document: Mapping[str, Any], recipe: Recipe) -> None:
    build_args = [str(word) for word in as_list(document.get("build_args"), f"{recipe.where}: build_args")]
    if "container" in document:
        recipe.image = as_text(document["container"], f"{recipe.where}: container")
        if _B12X & {*build_args} and recipe.image.removesuffix(":latest") in PUBLISHED:
            recipe.image = "vllm-node-b12x"
    if {*build_args} - _BUILDS_NOTHING:
        recipe.build = f"build_args {' '.join(word.partition('=')[0] for word in build_args)}"
    # Beside a published image, some give their own name as the builder.
    if document.get("builder", "eugr") not in ("docker-pull", "eugr") and "/" not in (recipe.image or ""):
        recipe.build = f"the builder {document['builder']}"


def _read_container(document: Mapping[str, Any], recipe: Recipe) -> None:
    settings = as_mapping(document.get("executor_config"), f"{recipe.where}: executor_config")
    for key, value in [*settings.items(), ("volumes", document.get("volumes"))]:
        if isinstance(value, Mapping):
            value = [f"{source}:{target}" for source, target in value.items()]
        for item in value if isinstance(value, list) else [value] if value else []:
            option = _DOCKER_OPTIONS.get(key, f"--{key.replace('_', '-')}")
            ask_for(option, "" if item is True else str(item), recipe)
