"""The roles' variables and the inventory's groups, checked on the controller."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from ...module_utils._shared.coerce import suggest
from ...module_utils._shared.errors import SparkedgeError

ROLES = Path(__file__).parents[3] / "roles"
FACTS = {
    "edge_nginx": ("status", "summary"),
    "spark_guard": (),
    "spark_vllm": ("backends", "engine_key", "planned_backends", "silent_hosts", "status"),
}


def options_of(role: str) -> dict[str, Any]:
    """From the argument specs of all its entry points."""
    specs = yaml.load(
        (ROLES / role / "meta/argument_specs.yml").read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    )
    return {name: option for entry in specs["argument_specs"].values() for name, option in entry["options"].items()}


def unit_files(role: str) -> dict[str, str]:
    return {file.name: file.read_text() for file in sorted(ROLES.glob(f"{role}/files/*.service"))}


def unknown_variables(names: Iterable[str]) -> list[str]:
    """A warning for each variable that has a role's prefix, and that the role does not read."""
    warnings = []
    for role, facts in FACTS.items():
        prefix = f"{role}_"
        known = {name.removeprefix(prefix) for name in options_of(role)}
        for name in sorted({name.removeprefix(prefix) for name in names if name.startswith(prefix)} - {*known, *facts}):
            nearest = suggest(name, known).replace(" '", f" '{prefix}")
            warnings.append(f"{prefix}{name} is not a setting of the role {role}, and has no effect.{nearest}")
    return warnings


def check_groups(groups: Mapping[str, Collection[str]]) -> None:
    """Ansible skips a play whose group is missing, and calls the run a success."""
    found = [name for name, hosts in groups.items() if hosts and name not in ("all", "ungrouped")]
    if "spark" not in found:
        advice = (
            f"It has: {', '.join(found)}."
            if found
            else "If Ansible warns above that it cannot parse it, look for tabs."
        )
        raise SparkedgeError(f"The inventory has no group `spark` with a host in it. {advice}")
    # A Spark may do without an edge, so only a group that was surely meant for it is a mistake.
    if "edge" not in found and (near := [name for name in found if name.lower() in ("edge", "edges")]):
        raise SparkedgeError(f"The inventory has no group `edge`. Rename the group `{near[0]}`.")
