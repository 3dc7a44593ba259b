"""glob(3) as nginx calls it: no flags, in the C locale.

Python's glob differs on "[^a]", "[[:digit:]]", backslashes, ".*", the order of results and multi-byte names.
"""

from __future__ import annotations

import os
import re
import string
from collections.abc import Callable, Iterable

from ..._shared.errors import SparkedgeError

_MAX_NAMES = 200_000
_VISIBLE = string.ascii_letters + string.digits + string.punctuation
_CLASSES = {
    "alnum": string.ascii_letters + string.digits,
    "alpha": string.ascii_letters,
    "blank": " \t",
    "cntrl": "".join(map(chr, (*range(32), 127))),
    "digit": string.digits,
    "graph": _VISIBLE,
    "lower": string.ascii_lowercase,
    "print": _VISIBLE + " ",
    "punct": string.punctuation,
    "space": string.whitespace,
    "upper": string.ascii_uppercase,
    "xdigit": string.hexdigits,
}
_PIECE = re.compile(r"\[(?=([!^]?))\1(\](?:\[:\w+:\]|\\.|[^]\\])*|(?:\[:\w+:\]|\\.|[^]\\])+)\]|\\?.", re.DOTALL)
_MEMBER = re.compile(r"\[:(\w+):\]|\\?(.)(?:-\\?(.))?", re.DOTALL)


def is_pattern(path: str) -> bool:
    return any(character in path for character in "*?[")


def expand(pattern: str, list_folder: Callable[[str], Iterable[str]], exists: Callable[[str], bool]) -> list[str]:
    """The paths that an absolute pattern matches, in nginx's order."""
    paths = [""]
    names_seen = 0
    for part in pattern.split("/")[1:]:
        if not is_pattern(part):
            name = re.sub(r"\\(.)", r"\1", part)
            paths = [f"{folder}/{name}" for folder in paths if exists(f"{folder}/{name}")]
            continue
        matcher = _compile(part)
        folders, paths = paths, []
        for folder in folders:
            names = list(list_folder(f"{folder}/"))
            names_seen += len(names)
            if names_seen > _MAX_NAMES:
                raise SparkedgeError(f"include {pattern} searches more than {_MAX_NAMES:,} names. Narrow the pattern.")
            paths += [f"{folder}/{name}" for name in names if matcher.fullmatch(_bytewise(name))]
    return sorted(paths, key=os.fsencode)


def _bytewise(text: str) -> str:
    return os.fsencode(text).decode("latin-1")


def _compile(part: str) -> re.Pattern[str]:
    between_stars = [""]
    for piece in _PIECE.finditer(_bytewise(part)):
        if piece[0] == "*":
            between_stars.append("")
        elif piece[2]:
            between_stars[-1] += _bracket(piece[2], negated=bool(piece[1]))
        else:
            between_stars[-1] += "." if piece[0] == "?" else re.escape(piece[0][-1])
    first, *others = between_stars
    no_dotfiles = "" if first.startswith(r"\.") else r"(?!\.)"
    # A lookahead and its back-reference never backtrack, so "*a*a*a*a*b" takes linear time.
    middle = "".join(f"(?=(?P<s{index}>.*?{text}))(?P=s{index})" for index, text in enumerate(others[:-1]))
    last = f".*{others[-1]}" if others else ""
    return re.compile(no_dotfiles + first + middle + last, re.DOTALL)


def _bracket(members: str, negated: bool) -> str:
    codes: set[int] = set()
    for name, low, high in _MEMBER.findall(members):
        codes.update(map(ord, _CLASSES.get(name, "")) if name else range(ord(low), ord(high or low) + 1))
    if negated:
        codes = set(range(256)) - codes
    return "[" + "".join(f"\\x{code:02x}" for code in sorted(codes)) + "]" if codes else "(?!)"
