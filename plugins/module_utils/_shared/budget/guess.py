"""What the forecast had to assume. A refusal that would rest on it is only a risk."""

from __future__ import annotations

from typing import NamedTuple

# What a guess is about, as the plan words it.
WEIGHTS, OVERHEAD, REQUEST, VERSION = "weights", "overhead", "request size", "version of vLLM"


class Guess(NamedTuple):
    about: str
    text: str
