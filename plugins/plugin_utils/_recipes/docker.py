"""The options of `docker run`. The role writes its own container, so it needs only to know what was asked."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ...module_utils._shared.errors import SparkedgeError
from ...module_utils._shared.model.engines.table import find_engine_kind
from .recipe import Recipe
from .shell import UNKNOWN

_LONG_NAMES = {"-e": "--env", "-v": "--volume", "-p": "--publish", "--net": "--network"}
_SWITCH = re.compile(
    r"-[ditPq]+|--(detach|init|interactive|no-healthcheck|oom-kill-disable|privileged|publish-all|quiet|read-only|rm|tty)"
)
_PRIVILEGES = ("--cap-add", "--cgroupns", "--device", "--device-cgroup-rule", "--pid", "--userns", "--volumes-from")


def read_docker_run(words: list[str], variables: Mapping[str, str], recipe: Recipe) -> list[str]:
    """Takes the words after `run`, and returns the command that the container would run."""
    entry_point: list[str] = []
    while words and words[0].startswith("-"):
        word = words.pop(0)
        option, has_value, value = word.partition("=")
        if not _SWITCH.fullmatch(option):
            if not word.startswith("--") and len(option) > 2:  # -p8000:8000
                option, value = word[:2], word[2:]
            elif not has_value and words:
                value = words.pop(0)
        option = _LONG_NAMES.get(option, option)
        if option == "--entrypoint":
            entry_point = value.split()
        elif option == "--env-file":
            raise SparkedgeError(
                f"{recipe.where} has --env-file. Remove it, and write the variables in the entry's `env`."
            )
        elif option == "--env":
            name, has_value, value = value.partition("=")
            recipe.env[name] = value if has_value else variables.get(name, UNKNOWN)
        else:
            ask_for(option, value, recipe)
    if not words or UNKNOWN in words[0]:
        raise SparkedgeError(f"{recipe.where} has a `docker run` with no image. Write the image's name in it.")
    recipe.image, *command = words
    if not find_engine_kind(" ".join([*entry_point, *command][:4])):
        recipe.note_engine(recipe.image)
    return [*entry_point, *command]


def ask_for(option: str, value: str, recipe: Recipe) -> None:
    """Note one of Docker's options."""
    if option == "--volume":
        source, _, target = value.partition(":")
        recipe.mounts[(target.partition(":")[0] or source).rstrip("/")] = source
    elif option == "--mount":
        parts = dict(part.partition("=")[::2] for part in value.split(","))
        target = parts.get("target") or parts.get("dst") or parts.get("destination") or ""
        recipe.mounts[target.rstrip("/")] = parts.get("source") or parts.get("src") or ""
    elif option == "--security-opt":
        recipe.security_options.append(re.sub(r"^([\w-]+):", r"\1=", value))
    elif option in _PRIVILEGES or (option == "--privileged" and value != "false"):
        recipe.privileges.append(f"{option} {value}".removesuffix("true").strip())
    else:
        recipe.dropped.append(f"docker {option}")
