"""The forecast for each profile alone on a host."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._shared.budget.budget import assess, read_model
from ...module_utils._shared.budget.pool import Pool
from ...module_utils._shared.budget.report import LEGEND, columns, describe_pool, table, wrap
from .models import resolve_models


def survey(profiles: Mapping[str, Any], pool: Pool, sparks: int = 1) -> dict[str, Any]:
    """The forecasts as data and as a table. A profile for several Sparks gets as many of `sparks` as it needs."""
    entries, rows, remarks = [], [], []
    for name in sorted(profiles):
        (model,) = resolve_models([{"profile": name}], profiles)
        if model.obstacles:
            least, options = int(profiles[name].get("min_nodes", 0)), profiles[name].get("needs_security_options")
            nodes = [f"spark{index}" for index in range(min(sparks, least))]
            (model,) = resolve_models([{"profile": name, "nodes": nodes, "security_options": options}], profiles)
            remarks += [f"{name}: its entry needs security_options: [{', '.join(options)}]."] if options else []
        if not model.is_measured:
            remarks.append(f"{name}: has no model_config and checkpoint_gib. Plan it as a model, which asks the Hub.")
            continue
        alone = assess([read_model(model.to_wire(), f"profile {name}")], pool)
        speed = (model.published_speed or {}).get("tokens_per_second", {})
        entries.append({**alone.models[0].to_wire(), "reasons": list(alone.reasons)})
        rows.append((*columns(alone.models[0]), str(speed.get("1", "-"))))
        remarks += [reason if reason.startswith(name) else f"{name}: {reason}" for reason in alone.reasons]
        remarks += [f"{name}: {profiles[name]['risk']}"] if profiles[name].get("risk") else []
    header = ("Profile", "Verdict", "Context", "Users", "Weights", "KV cache", "Budget", "Peak", "Tok/s")
    legend = f"{LEGEND}\nTok/s is what the profile's source published for one stream."
    paragraphs = [describe_pool(pool), table(header, rows), *map(wrap, remarks), legend]
    return {"profiles": entries, "report": "\n\n".join(paragraphs)}
