"""YAML from a file that somebody else wrote."""

from __future__ import annotations

from typing import Any, ClassVar

import yaml

from ...module_utils._shared.errors import SparkedgeError

DEEPEST, MOST_VALUES = 40, 200_000  # the second with every alias written out


class _AsTyped(yaml.SafeLoader):
    """Every value stays the text that was typed, so `off` is no boolean and `0.10` no shorter."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":merge", ":null"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


def parse_yaml(text: str | bytes, where: str, as_typed: bool = False) -> Any:
    try:
        _check_size(text, where)
        return yaml.load(text, _AsTyped if as_typed else yaml.SafeLoader)
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        problem = getattr(error, "problem", None) or "save it as UTF-8 text"
        raise SparkedgeError(f"{where} is not valid YAML{place}: {problem}.") from None


def _check_size(text: str | bytes, where: str) -> None:
    values = 0
    opened: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
        if isinstance(event, yaml.AliasEvent):
            # One inside what it names would have no end.
            values += MOST_VALUES if event.anchor in dict(opened) else sizes.get(event.anchor, 1)
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = values - before
        values += 1
        if len(opened) > DEEPEST or values > MOST_VALUES:
            raise SparkedgeError(
                f"{where} is nested more than {DEEPEST} deep, or has more than {MOST_VALUES:,} values once its "
                "aliases are written out. Cut it down to the one model."
            )
