"""A .env file, read as Docker Compose reads it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

_ASSIGNMENT = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?(?P<name>[\w.-]+)[ \t]*[=:][ \t]*
        (?: '(?P<single>(?:\\'|[^'])*)' | "(?P<double>(?:\\.|[^"\\])*)" | (?P<bare>.*) )""",
    re.MULTILINE | re.VERBOSE,
)
_VARIABLE = r"\$(?:(?P<dollar>\$)|(?P<plain>[A-Za-z_]\w*)|\{(?P<braced>\w+)(?:(?P<colon>:?)-(?P<default>[^}]*))?\})"
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\", '"': '"', "$": "$"}


def read_dotenv(path: Path) -> dict[str, str]:
    try:
        return parse_dotenv(path.read_text(encoding="utf-8-sig", errors="replace"))
    except FileNotFoundError:
        return {}


def parse_dotenv(text: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for line in _ASSIGNMENT.finditer(text.replace("\r\n", "\n")):
        if line["single"] is not None:
            value = line["single"].replace("\\'", "'")
        elif line["double"] is not None:
            pattern = rf"\\(?P<escaped>.)|{_VARIABLE}"
            value = re.sub(pattern, lambda found: _replace(found, values), line["double"])
        else:
            value = re.sub(_VARIABLE, lambda found: _replace(found, values), line["bare"].partition(" #")[0].rstrip())
        values[line["name"]] = value
    return values


def _replace(found: re.Match[str], values: Mapping[str, str]) -> str:
    if found[0].startswith("\\"):
        return _ESCAPES.get(found["escaped"], found[0])
    if found["dollar"]:
        return "$"
    value = values.get(found["plain"] or found["braced"])
    missing = value is None or (found["colon"] and not value)
    return (found["default"] if missing else value) or ""
