"""Settings as people type them: text from INI inventories, surveys and `-e` becomes the value that was meant.

Each function takes the setting's `name` for its message, and returns plain built-in types.
"""

from __future__ import annotations

import ast
import difflib
import json
import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from .errors import SparkedgeError

_TRUE = frozenset({"true", "yes", "y", "on", "1"})
_FALSE = frozenset({"false", "no", "n", "off", "0"})
_WHOLE = re.compile(r"[+-]?(\d+(_\d+)*|\d{1,3}(,\d{3})+)(\.0{1,2})?")
_DECIMAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
_DATE = re.compile(r"datetime\.date\((\d+), (\d+), (\d+)\)")
# A zero-width space or a byte order mark comes along with text that is copied from a web page or a Windows file.
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\ufeff"))


def as_text(value: object, name: str) -> str:
    """One value as text, without the white space around it."""
    if value is None or isinstance(value, (bool, Mapping, list, tuple)):
        raise SparkedgeError(f"{name} must be text, not {value!r}.")
    if isinstance(value, (float, datetime)):  # YAML reads 3.10 as 3.1, and spells a time of day its own way
        raise SparkedgeError(
            f"{name} was read as a number or a time, which may not be what you typed. Put it in quotes."
        )
    return str(value).translate(_INVISIBLE).strip()


def as_bool(value: object, name: str) -> bool:
    word = _word(value)
    if word not in _TRUE | _FALSE:
        raise SparkedgeError(f"{name} must be true or false, not {value!r}.")
    return word in _TRUE


def as_int(value: object, name: str, minimum: int | None = None, maximum: int | None = None) -> int:
    word = _word(value)
    if not _WHOLE.fullmatch(word):
        raise SparkedgeError(f"{name} must be a whole number, not {value!r}.")
    number = int(word.replace(",", "").partition(".")[0])
    if minimum is not None and number < minimum:
        raise SparkedgeError(f"{name} must be at least {minimum}, not {number}.")
    if maximum is not None and number > maximum:
        raise SparkedgeError(f"{name} must be at most {maximum}, not {number}.")
    return number


def as_fraction(value: object, name: str) -> float:
    """A share above 0 and up to 1, from 0.7, "0.7", "0,7" or "70%"."""
    word = _word(value)
    digits = word.removesuffix("%").rstrip().replace(",", ".")
    if _DECIMAL.fullmatch(digits):
        number = round(float(digits) / (100 if word.endswith("%") else 1), 10)
        if 0 < number <= 1:
            return number
    raise SparkedgeError(f"{name} must be a fraction above 0 and up to 1, such as 0.7 or 70%, not {value!r}.")


def as_gib(value: object, name: str) -> float:
    """A size in GiB, from 20, "20.5" or "20 GiB". G and GB mean GiB, as they do on a memory module's label."""
    digits = re.sub(r"\s*g(i?b?)$", "", _word(value))
    digits = re.sub(r"^(\d+),(\d{1,2})$", r"\1.\2", digits)
    if not _DECIMAL.fullmatch(digits) or not 0 <= float(digits) < float("inf"):
        raise SparkedgeError(f"{name} must be a number of GiB, such as 20, not {value!r}.")
    return float(digits)


def as_list(value: object, name: str) -> list[Any]:
    """A list, from a list, its JSON text, words between commas or line breaks, one item alone, or nothing."""
    if isinstance(value, str):
        text = as_text(value, name)
        if not text.startswith(("[", "{")):
            return [word for word in re.split(r"\s*[,\n]\s*", text) if word]
        value = parse_literal(text, name)
    if value is None:
        return []
    return list(value) if isinstance(value, (list, tuple)) else [value]


def as_mapping(value: object, name: str) -> dict[str, Any]:
    """A mapping, from a mapping, its JSON text, or nothing."""
    if isinstance(value, str):
        text = as_text(value, name)
        value = parse_literal(text, name) if text.startswith("{") else text or None
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise SparkedgeError(f"{name} must be a mapping of names to values, such as {{key: value}}.")
    return {str(key).strip(): item for key, item in value.items()}


def as_secret(value: object, name: str) -> str:
    """A key or token without the white space around it; empty where there is none. No message shows it."""
    if value is None:
        return ""
    # YAML reads 0123 as 83 and 1.10 as 1.1, so the text of a number may not be what was typed.
    if isinstance(value, (int, float, Mapping, list, tuple)):
        raise SparkedgeError(f"{name} must be text. Put the value in quotes.")
    secret = as_text(value, name)
    if not secret.isprintable():
        raise SparkedgeError(f"{name} has a line break or a control character inside it. Paste it again as one line.")
    return secret


def parse_literal(text: str, name: str) -> Any:
    """JSON text, or the Python spelling that INI inventories and older Ansible versions give."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as json_error:
        # Before 2.19, Ansible turns a list that holds an unquoted date into the text of a Python expression.
        if "datetime.datetime(" in text:
            raise SparkedgeError(f"{name} has a time of day that Ansible cannot pass on. Put it in quotes.") from None
        try:
            return ast.literal_eval(_DATE.sub(lambda day: f"'{day[1]}-{day[2]:0>2}-{day[3]:0>2}'", text))
        except (SyntaxError, TypeError, ValueError):
            raise SparkedgeError(
                f"{name} starts like JSON but is not: {json_error.msg} at line {json_error.lineno}, "
                f"column {json_error.colno}. Names and text need double quotes."
            ) from None


def suggest(word: str, known: Iterable[str]) -> str:
    """The sentence " Did you mean 'x'?", with its leading space, or nothing where no name is near."""
    by_folded = {_folded(name): name for name in known}
    wanted = _folded(word)
    near = difflib.get_close_matches(wanted, by_folded, n=1, cutoff=0.7)
    near = near or sorted((name for name in by_folded if len(wanted) > 2 and wanted in name), key=len)
    return f" Did you mean '{by_folded[near[0]]}'?" if near else ""


def reject_unknown(mapping: Iterable[str], known: Iterable[str], where: str) -> None:
    names = sorted(known)
    for key in mapping:
        if key not in names:
            advice = suggest(str(key), names) or f" The keys are: {', '.join(names)}."
            raise SparkedgeError(f"{where} has an unknown key '{key}'.{advice}")


def _word(value: object) -> str:
    return str(value).translate(_INVISIBLE).strip().lower()


def _folded(name: str) -> str:
    return name.lower().replace("-", "_")
