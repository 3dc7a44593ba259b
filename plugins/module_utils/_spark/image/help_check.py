"""Flags, held against the --help of the image that will run them. vLLM's own parser tells more: see check.py."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ..._shared.errors import SparkedgeError
from ..._shared.model.engines.kind import EngineKind
from ..._shared.model.flags import to_argv
from ..._shared.process import attempt
from .advice import relevant_lines
from .check import PROBE_SECONDS
from .container import container_of
from .images import Image
from .verdict import OTHER_BUILD, nearest


def check_against_help(image: Image, engine: EngineKind, flags: Mapping[str, Any], gpu: bool) -> list[str]:
    """Returns warnings. Only an engine whose help is known to be whole is refused for what that lacks."""
    if not engine.program:
        return []
    command = [*image.entrypoint, *image.command_for(engine), "--help"]
    options = ["--rm", "--network=none", *(["--gpus=all"] if gpu else [])]
    with container_of(image, "flag-check", command, options, PROBE_SECONDS, wrapped=False) as container:
        result = attempt("docker", "start", "--attach", container, timeout=PROBE_SECONDS)
    known = set(re.findall(r"(?<![\w-])--\w[\w-]*", result.stdout))
    if result.returncode or "--port" not in known:
        doubts = [f"{image.reference} does not seem to hold {engine.title}:", *relevant_lines(result.stderr)]
    else:
        used = [word.partition("=")[0] for name, value in flags.items() for word in to_argv({name: value})[:1]]
        doubts = [
            f"{image.reference} lists no flag {flag}. The nearest is {nearest(flag, known)}."
            for flag in used
            if flag not in known
        ]
        doubts += [OTHER_BUILD] if doubts else []
    if doubts and engine.has_whole_help:
        raise SparkedgeError("\n".join(doubts))
    return doubts
