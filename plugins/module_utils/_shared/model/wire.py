"""Dataclasses on their way through Ansible and into files, where they are plain mappings."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, TypeVar

from ..errors import SparkedgeError

Wire = Mapping[str, Any]  # only for what is about to be parsed, or has just been serialised
Record = TypeVar("Record")


def build(kind: type[Record], wire: Wire, **parsed: object) -> Record:
    """`parsed` has the fields that are dataclasses themselves. Other keys, which Ansible adds, are passed over."""
    given = {field.name: wire[field.name] for field in fields(kind) if field.name in wire}  # type: ignore[arg-type]
    try:
        return kind(**{**given, **parsed})
    except TypeError as error:
        raise SparkedgeError(f"This is no whole {kind.__name__}: {error}.") from error


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]
