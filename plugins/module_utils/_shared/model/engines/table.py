"""The engines. To add one, write its row in a file beside this, and list it here."""

from __future__ import annotations

import re

from ...coerce import as_text
from ...errors import SparkedgeError
from .kind import EngineKind
from .llama_cpp import LlamaCpp
from .other import OTHER
from .sglang import Sglang
from .vllm import VLLM

ENGINES = {kind.name: kind for kind in (VLLM, LlamaCpp(), Sglang(), OTHER)}


def find_engine_kind(text: str) -> EngineKind | None:
    """The first that a runtime, a program or an image names."""
    return next((kind for kind in ENGINES.values() if re.search(kind.pattern, text, re.IGNORECASE)), None)


def as_engine(value: object, name: str) -> EngineKind:
    text = as_text(value, name).lower()
    if kind := ENGINES.get(text) or find_engine_kind(text.replace(" ", "")):
        return kind
    raise SparkedgeError(
        f"{name} must be one of {', '.join(ENGINES)}, not {value!r}. "
        "`other` takes any container that speaks the OpenAI API."
    )
