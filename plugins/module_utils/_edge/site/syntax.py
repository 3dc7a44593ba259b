"""Pieces of nginx's configuration language."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Mapping


def quoted(value: object) -> str:
    """One word. Most directives still expand a $ in it."""
    # A backslash needs doubling only where nginx would read it as an escape, so patterns stay legible.
    return '"' + re.sub(r'\\(?=[\\"\'nrt]|$)|"', r"\\\g<0>", str(value)) + '"'


def exactly(text: str) -> str:
    """A pattern for this ASCII text alone, in this letter case."""
    return "~^" + re.sub(r"[^\w-]", lambda found: rf"\x{ord(found[0]):02x}", text) + r"\z"


def block(head: str, *parts: str) -> str:
    return head + " {\n" + textwrap.indent("\n".join(filter(None, parts)), "    ") + "\n}"


def lookup(source: str, target: str, table: Mapping[str, str], default: str = "") -> str:
    rows = [f"{quoted(pattern)} {quoted(value)};" for pattern, value in table.items()]
    return block(f"map {source} {target}", f"default {quoted(default)};", *rows)
