"""Hides the secrets in an engine's flags and variables, wherever a run shows them. A secret is known by its name."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

MASK = "********"
_NAME = r"(?:token|key|key_id|secret|password|credentials?)"
# NAME=, "name": in JSON at any depth of quoting, and a flag whose value is the next word or the next item of a list.
_LEAD = re.compile(rf"""{_NAME}(?:\\*["'])?\s*[:=]\s*|--[\w.-]*{_NAME}(?:",)?\s+""", re.IGNORECASE)
_TO_END_OF_LINE = re.compile(rf'({_LEAD.pattern})(?!"\$\{{|\?|"?--)\S.*', re.IGNORECASE)


def mask_compose(text: str) -> str:
    """A reference to the .env file is no secret, and stays."""
    return _TO_END_OF_LINE.sub(rf'\1"{MASK}"', text)


def mask_keys(typed: Any) -> Any:
    """An entry's keys as they were typed. Text is cut at its first secret, which may hold spaces and lines."""
    if isinstance(typed, Mapping):
        return {
            name: MASK if re.search(f"(?i){_NAME}$", str(name)) else mask_keys(value) for name, value in typed.items()
        }
    if isinstance(typed, (list, tuple)):
        after_flag = [False, *(bool(_LEAD.fullmatch(f"{item} ")) for item in typed)]
        return [MASK if is_secret else mask_keys(item) for item, is_secret in zip(typed, after_flag)]
    lead = _LEAD.search(typed) if isinstance(typed, str) else None
    return typed[: lead.end()] + MASK if lead else typed
