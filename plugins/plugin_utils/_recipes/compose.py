"""One service of a Docker Compose file."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping
from typing import Any

from ...module_utils._shared.coerce import as_mapping, suggest
from ...module_utils._shared.errors import SparkedgeError
from ...module_utils._shared.model.engines.table import ENGINES, find_engine_kind
from .command import read_container_command
from .docker import ask_for
from .recipe import UNKNOWN_ENGINES, Recipe
from .shell import UNKNOWN, value_of_variable

_VARIABLE = re.compile(r"\$\$|\$\{(?:[^{}]|\{[^{}]*\})*\}|\$[A-Za-z_]\w*")
_OPTIONS = {"devices": "--device", "userns_mode": "--userns", "cgroup": "--cgroupns", "volumes": "--volume"}
# Not a service that only has an engine's address, such as http://vllm:8000.
_ENGINE = rf"({'|'.join(kind.pattern for kind in ENGINES.values())})(?!:\d+\b(?!\.)|\.\w+:\d)|--model\b"
_READ = ("build", "command", "entrypoint", "environment", "image")


def read_compose(document: Mapping[str, Any], name: str, recipe: Recipe) -> None:
    services = as_mapping(document["services"], f"{recipe.where}: services")
    name = _choose({key: one for key, one in services.items() if isinstance(one, Mapping)}, name, recipe.where)
    service, recipe.where = _filled_in(services[name]), f"{recipe.where}, in its service {name},"
    if "extends" in service:
        raise SparkedgeError(
            f"{recipe.where} has `extends`. Save the output of `docker compose config`, and name that."
        )
    if recipe.file and recipe.file.with_name(".env").exists():
        recipe.dropped.append("the .env beside it (a variable has its default)")
    _read_image(service, recipe)
    _read_environment(service.get("environment") or [], recipe)
    for key, value in service.items():
        for item in () if key in _READ or key.startswith("x-") else value if isinstance(value, list) else [value]:
            _ask_for(key, item, recipe)
    entry_point, command = (_words(service.get(key), recipe) for key in ("entrypoint", "command"))
    read_container_command([*entry_point, *command], recipe)


def _choose(services: Mapping[str, Mapping[str, Any]], name: str, where: str) -> str:
    def is_like(service: Mapping[str, Any], pattern: str) -> bool:
        return bool(re.search(pattern, str([service.get(key) for key in ("image", "entrypoint", "command")]), re.I))

    if name in services:
        return name
    engines = [key for key, one in services.items() if is_like(one, _ENGINE)]
    engines = engines or [key for key, one in services.items() if is_like(one, "|".join(UNKNOWN_ENGINES.values()))]
    if name:
        advice = suggest(name, services) or f" It has {', '.join(engines or services)}."
        raise SparkedgeError(f"{where} has no service '{name}'.{advice}")
    if len(choices := engines or list(services)) != 1:
        raise SparkedgeError(f"{where} has the services {', '.join(choices)}. Choose one with the entry's `service`.")
    return choices[0]


def _filled_in(value: Any) -> Any:
    """As Compose does it where no variable is set."""
    if isinstance(value, Mapping):
        return {str(key): _filled_in(one) for key, one in value.items()}
    if isinstance(value, list):
        return list(map(_filled_in, value))
    if not isinstance(value, str):
        return value
    return _VARIABLE.sub(lambda found: "$" if found[0] == "$$" else value_of_variable(found[0], {}, _filled_in), value)


def _read_image(service: Mapping[str, Any], recipe: Recipe) -> None:
    image = service.get("image")
    if service.get("build"):
        recipe.build = "its `build`"
    elif isinstance(image, str) and UNKNOWN not in image:
        recipe.image = image
    if not find_engine_kind(str([service.get("entrypoint"), service.get("command")])[:200]):
        recipe.note_engine(str(image or service.get("build")))


def _read_environment(environment: object, recipe: Recipe) -> None:
    if isinstance(environment, list):  # A name alone takes the shell's value.
        pairs = (str(item).partition("=") for item in environment)
        environment = {name: value if has_value else None for name, has_value, value in pairs}
    for name, value in as_mapping(environment, f"{recipe.where} environment").items():
        recipe.env[name] = UNKNOWN if value is None else str(value)


def _ask_for(key: str, item: object, recipe: Recipe) -> None:
    if key == "volumes" and isinstance(item, Mapping):
        item = f"{item.get('source', '')}:{item.get('target', '')}"
    if key == "env_file":
        recipe.dropped.append("env_file (write the variables that it needs in the entry's `env`)")
    elif item is not None:
        ask_for(_OPTIONS.get(key, f"--{key.replace('_', '-')}"), str(item), recipe)


def _words(command: object, recipe: Recipe) -> list[str]:
    """Compose splits a text into words, and no shell sees it."""
    if isinstance(command, list):
        return list(map(str, command))
    try:
        return shlex.split(re.sub(r"\\(\r?\n|\s+(?=-))", " ", str(command or "")))
    except ValueError as error:
        raise SparkedgeError(f"{recipe.where} has a command that is not whole: {error}.") from None
