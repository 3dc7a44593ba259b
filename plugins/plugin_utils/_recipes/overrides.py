"""sparkrun's `overrides`: settings that hold only on some hardware or some number of nodes."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from ...module_utils._shared.coerce import as_list, as_mapping
from ...module_utils._shared.model.flags import GB10_GIB

_SPARK = {
    "accelerator": "gb10",
    "arch": "sm_121",
    "gpus_per_node": 1,
    "memory_gb": GB10_GIB,
    "platform": "dgx-spark",
    "runtime": "vllm-distributed",
    "runtime_family": "vllm",
    "vendor": "nvidia",
}
_ORDERS: dict[str, Callable[[float, float], bool]] = {
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
}


def apply_overrides(document: Mapping[str, Any], nodes: int, where: str) -> dict[str, Any]:
    """The document with `defaults`, `env` and `container` as they are on this many Sparks."""
    defaults = as_mapping(document.get("defaults"), f"{where}: defaults")
    sizes = {f"{kind[0]}p": str(defaults.get(f"{kind}_parallel", 1)) for kind in ("tensor", "pipeline", "data")}
    if nodes != math.prod(int(size) for size in sizes.values() if size.isdecimal()):
        sizes = {"tp": str(nodes), "pp": "1", "dp": "1"}
    facts = {**_SPARK, **sizes, "nodes": nodes, "config": defaults}
    result = {**document, "defaults": defaults, "env": document.get("env")}
    for item in as_list(document.get("overrides"), f"{where}: overrides"):
        override = as_mapping(item, f"{where}: each of overrides")
        if _all_hold(as_mapping(override.get("when"), f"{where}: when"), facts):
            for key in ("defaults", "env"):
                result[key] = {**as_mapping(result[key], where), **as_mapping(override.get(key), f"{where}: {key}")}
            result.update({"container": override["container"]} if override.get("container") else {})
    return result


def _all_hold(conditions: Mapping[str, Any], facts: Mapping[str, Any]) -> bool:
    """As in sparkrun, a condition on something unknown does not hold."""
    return all(name in facts and _holds(wanted, facts[name]) for name, wanted in conditions.items())


def _holds(wanted: object, fact: Any, test: str = "eq") -> bool:
    if isinstance(wanted, Mapping):
        if isinstance(fact, Mapping):
            return _all_hold(wanted, fact)
        return all(_holds(value, fact, name) for name, value in wanted.items())
    if test in _ORDERS:
        with suppress(ValueError):
            return _ORDERS[test](float(str(fact)), float(str(wanted)))
    is_among = str(fact).lower() in [str(one).lower() for one in (wanted if isinstance(wanted, list) else [wanted])]
    return test in (("eq", "in") if is_among else ("ne", "not_in"))
