"""Write docs/reference.md from the roles' argument specs and the plugins' documentation."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from typer.main import get_command

from lab.system import CHECKOUT
from sparkedge_cli.main import app
from tools import specs

PAGE = CHECKOUT / "docs/reference.md"

_HEAD = """\
# Reference

`make reference` writes this page from the command's help, the roles' argument specs and the plugins' documentation.
Every name is in `sparkedge.inference`. `ansible-doc sparkedge.inference.NAME` adds examples and the fields of nested
results.

A variable of type `raw` takes its value or that value as text, as INI inventories, surveys and `-e` give it.

The collection has further plugins, which are steps of its roles. They change without notice, so do not call them."""


def render() -> str:
    modules, filters = specs.public_plugins("modules"), specs.public_plugins("filter")
    index = [
        "- [The command](#the-command)",
        _index("Roles", "role", specs.ROLES),
        _index("Modules", "module", [path.stem for path in modules]),
        _index("Filters", "filter", [path.stem for path in filters]),
    ]
    blocks = [
        _HEAD,
        "\n".join(index),
        "## The command",
        _table(("Command", "Option", "Does"), _commands(get_command(app))),
    ]
    for role in specs.ROLES:
        blocks += _role(role)
    for kind, paths in (("Module", modules), ("Filter", filters)):
        for path in paths:
            blocks += _plugin(kind, path)
    return "\n\n".join(filter(None, blocks)) + "\n"


def _index(title: str, kind: str, names: Iterable[str]) -> str:
    return f"- {title}: " + ", ".join(f"[{name}](#{kind}-{name})" for name in names)


def _commands(command: Any, name: str = "sparkedge") -> Iterator[tuple[str, ...]]:
    yield f"`{name}`", "", _text(command.help)
    for option in command.params:
        is_argument = option.param_type_name == "argument"
        yield "", f"`{option.name.upper() if is_argument else ', '.join(option.opts)}`", option.help or ""
    for word, child in getattr(command, "commands", {}).items():
        yield from _commands(child, f"{name} {word}")


def _role(role: str) -> list[str]:
    entries = [
        (f"`{name}`", _text([entry["short_description"] + ".", *_listed(entry.get("description"))]))
        for name, entry in specs.entry_points(role).items()
    ]
    return [
        f"## Role {role}",
        _table(("`tasks_from`", "Does"), entries),
        _table(("Variable", "Type", "Default", "Meaning"), _options(specs.variables(role))),
    ]


def _plugin(kind: str, path: Path) -> list[str]:
    returned = [
        (f"`{name}`", _type(value), _text(value["description"]))
        for name, value in specs.public(specs.section(path, "RETURN")).items()
    ]
    documentation = specs.section(path, "DOCUMENTATION")
    return [
        f"## {kind} {path.stem}",
        _text([documentation["short_description"] + ".", *_listed(documentation["description"])]),
        _table(("Option", "Type", "Default", "Meaning"), _options(specs.options(path))),
        _table(("Returns", "Type", "Meaning"), returned),
    ]


def _options(options: Mapping[str, Any], parent: str = "") -> Iterator[tuple[str, ...]]:
    for name, option in specs.public(options).items():
        default = "" if option.get("default") in (None, "", [], {}) else _value(option["default"])
        meaning = _text(option["description"]) + (" Secret." if option.get("no_log") else "")
        yield f"`{parent}{name}`", _type(option), "required" if option.get("required") else default, meaning
        yield from _options(option.get("suboptions") or option.get("options") or {}, f"{parent}{name}.")


def _type(option: Mapping[str, Any]) -> str:
    if "choices" in option:
        return ", ".join(map(_value, option["choices"]))
    return f"list of {option['elements']}" if "elements" in option else str(option.get("type", "str"))


def _value(value: object) -> str:
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def _listed(value: str | list[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else value or []


def _text(description: str | list[str]) -> str:
    """Ansible's markup, such as C(code) and U(address), as Markdown on one line."""
    text = " ".join(" ".join(_listed(description)).split())
    text = re.sub(r"\b(?:RV|[CEMOPV])\((?:sparkedge\.inference\.|ignore:)?([^)#]+)(?:#\w+)?\)", r"`\1`", text)
    text = re.sub(r"\bR\(([^,]+),[^)]+\)", r"`\1`", text)
    text = re.sub(r"\bL\(([^,]+), ?([^)]+)\)", r"[\1](\2)", text)
    return re.sub(r"\b[BIU]\(([^)]+)\)", r"\1", text)


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in [head, *rows]]
    return "\n".join([lines[0], "|---" * len(head) + "|", *lines[1:]]) if lines[1:] else ""


if __name__ == "__main__":
    PAGE.write_text(render())
