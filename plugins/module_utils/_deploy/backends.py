"""The Sparks' models, merged into the list that an edge balances over."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._errors import SparkedgeError


def merge_backends(sparks: Mapping[str, Mapping[str, Any]]) -> list[dict[str, Any]]:
    """`sparks` maps each host to what spark_state says of it. Models of one name are replicas."""
    backends: dict[str, dict[str, Any]] = {}
    for host, spark in sparks.items():
        for model in (model for model in spark.get("models", ()) if not model["rank"]):
            first = {key: model[key] for key in ("name", "served_names", "task")}
            backend = backends.setdefault(model["name"], {**first, "servers": []})
            if backend["task"] != model["task"]:
                raise SparkedgeError(f"{model['name']} has another task on {host}. Give it another name there.")
            # The edge does not rewrite a request, so only a name that every replica knows can be offered.
            shared = [name for name in backend["served_names"] if name in model["served_names"]]
            backend["served_names"] = shared or [model["name"]]
            backend["servers"] += [f"{spark['address']}:{port}" for port in model["ports"]]
    claimed: set[str] = set()
    for backend in backends.values():  # Two models from one repository: its id means the first.
        backend["served_names"] = [name for name in backend["served_names"] if name not in claimed]
        claimed.update(backend["served_names"])
    return list(backends.values())
