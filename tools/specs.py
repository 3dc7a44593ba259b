"""What the roles and plugins say about themselves."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from lab.system import CHECKOUT

ROLES = sorted(path.name for path in (CHECKOUT / "roles").iterdir())


class _Loader(yaml.CSafeLoader):
    """Also reads the tags that Ansible adds to YAML."""


for _tag in ("!unsafe", "!vault"):
    _Loader.add_constructor(_tag, lambda _, node: node.value)


def load_yaml(text: str) -> Any:
    return yaml.load(text, _Loader)


def entry_points(role: str) -> dict[str, Any]:
    return dict(load_yaml((CHECKOUT / "roles" / role / "meta/argument_specs.yml").read_text())["argument_specs"])


def defaults(role: str) -> dict[str, Any]:
    return dict(load_yaml((CHECKOUT / "roles" / role / "defaults/main.yml").read_text()))


def variables(*roles: str) -> dict[str, Any]:
    """Each variable's spec, from the first entry point that has it."""
    found: dict[str, Any] = {}
    for role in roles or ROLES:
        for entry in entry_points(role).values():
            for name, option in entry.get("options", {}).items():
                found.setdefault(name, option)
    return found


def is_secret(option: dict[str, Any]) -> bool:
    return bool(option.get("no_log")) or str(option["description"]).endswith("Secret.")


def plugins(kind: str) -> list[Path]:
    return sorted((CHECKOUT / "plugins" / kind).glob("*.py"))


def section(plugin: Path, name: str) -> Any:
    """DOCUMENTATION, EXAMPLES or RETURN, read without importing the plugin."""
    for node in ast.walk(ast.parse(plugin.read_text())):
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == name:
            return load_yaml(ast.literal_eval(node.value))
    return None


def options(plugin: Path) -> dict[str, Any]:
    """A plugin's options, with those of its fragments."""
    documentation = section(plugin, "DOCUMENTATION")
    fragments = documentation.get("extends_documentation_fragment", [])
    found = dict(documentation.get("options") or {})
    for fragment in [fragments] if isinstance(fragments, str) else fragments:
        _, _, name, *part = fragment.split(".")
        shared = section(CHECKOUT / f"plugins/doc_fragments/{name}.py", part[0].upper() if part else "DOCUMENTATION")
        for key, option in (shared.get("options") or {}).items():
            found[key] = {**option, **found.get(key, {})}
    return found


def public_plugins(folder: str) -> list[Path]:
    """Those that are not steps of the roles."""
    fragments = {
        path: section(path, "DOCUMENTATION").get("extends_documentation_fragment", ()) for path in plugins(folder)
    }
    return [path for path, extended in fragments.items() if "sparkedge.inference.step" not in extended]


def public(fields: Mapping[str, Any] | None) -> dict[str, Any]:
    """The options or results that are not marked as for a role's steps."""
    return {
        name: one
        for name, one in (fields or {}).items()
        if "For the role's own steps" not in str(one.get("description"))
    }
