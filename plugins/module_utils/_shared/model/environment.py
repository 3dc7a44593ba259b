"""An engine's environment variables."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ..coerce import as_list, as_mapping
from ..errors import SparkedgeError

_DEFAULT = re.compile(r"\$\{\w+:?-([^{}]*)\}")  # as Compose fills it in where the variable is not set


def clean_env(env: object, where: str) -> dict[str, str | None]:
    """Text by name, from a mapping, its JSON text or Compose's list of NAME=value. None means "remove"."""
    if isinstance(env, str) and re.match(r"\s*\w+=", env):
        env = [line.strip() for line in env.strip().splitlines()]
    if isinstance(env, (list, tuple)) or (isinstance(env, str) and env.lstrip().startswith("[")):
        lines = [str(line) for line in as_list(env, where)]
        if not all("=" in line for line in lines):
            raise SparkedgeError(f"{where} has an item that is not NAME=value.")
        env = dict(_DEFAULT.sub(r"\1", line).split("=", 1) for line in lines)
    cleaned: dict[str, str | None] = {}
    for name, value in as_mapping(env, where).items():
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise SparkedgeError(f"{where} has a key, '{name.partition('=')[0]}', that is not a variable's name.")
        if isinstance(value, (Mapping, list, tuple)) or "\0" in str(value):
            raise SparkedgeError(f"{where}.{name} must be text or a number. Put JSON in quotes.")
        # vLLM reads its switches with int().
        cleaned[name] = None if value is None else str(int(value) if isinstance(value, bool) else value)
    return cleaned
