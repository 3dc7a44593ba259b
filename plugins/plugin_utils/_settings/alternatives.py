"""Other ways to run a model, for tune.yml. Each is a set of keys to lay over the model's entry."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._shared.coerce import as_mapping
from ...module_utils._shared.errors import SparkedgeError
from ...module_utils._shared.model.engines.kind import EngineKind
from ...module_utils._shared.model.entry import Entry
from ...module_utils._shared.model.environment import clean_env
from .models import BASES, SERVICE_KEYS, typed_keys
from .profiles import parse_entries

VARIABLE = "spark_vllm_tune_alternatives"
ORIGINAL = "as it is"
MOST_ALTERNATIVES = 12
FLAGS = ("engine_args", "vllm_args")
# One key of a group takes the place of all that the entry has of it.
EXCLUSIVE = ((*BASES, "service"), ("repo", "path"), FLAGS)
Keys = dict[str, Any]


def read_alternatives(entry: Entry, profiles: Mapping[str, Any], given: object) -> dict[str, Keys]:
    """Those of its profile, and the user's. One of the user's that is null takes the profile's away."""
    published = as_mapping(profiles.get(entry.profile or "", {}).get("alternatives"), f"{entry.profile}.alternatives")
    listed = {**published, **as_mapping(parse_entries(given, VARIABLE) or None, VARIABLE)}
    found = {name: typed_keys(keys, f"{VARIABLE}.{name}") for name, keys in listed.items() if keys is not None}
    if not 0 < len(found) <= MOST_ALTERNATIVES:
        raise SparkedgeError(
            f"{entry.name} has {len(found) or 'no'} alternatives to try. Give 1 to {MOST_ALTERNATIVES} in {VARIABLE}, "
            "such as {eager: {vllm_args: {enforce_eager: true}}}."
        )
    if ORIGINAL in found:
        raise SparkedgeError(f"{VARIABLE} has '{ORIGINAL}', which is the name of the model itself. Choose another.")
    for name, keys in found.items():
        for key in (key for key in keys if key in (*SERVICE_KEYS, "name", "nodes", "port")):
            raise SparkedgeError(f"{VARIABLE}.{name} has `{key}`, which says nothing of its speed. Remove it.")
    return found


def lay_over(typed: Keys, keys: Keys, engine: EngineKind, where: str) -> Keys:
    """Flags and variables are merged one by one, and any other key is replaced."""
    replaced = {key for group in EXCLUSIVE if keys.keys() & group for key in group}
    if keys.keys() & {"repo", "path"}:
        replaced.add("revision")
    merged = {**{key: value for key, value in typed.items() if key not in replaced}, **keys}
    for old, new in ((old, new) for old in FLAGS for new in FLAGS if old in typed and new in keys):
        merged[new] = {**engine.clean_flags(typed[old], old), **engine.clean_flags(keys[new], f"{where}.{new}")}
    if "env" in typed and "env" in keys:
        merged["env"] = {**clean_env(typed["env"], "env"), **clean_env(keys["env"], f"{where}.env")}
    return merged
