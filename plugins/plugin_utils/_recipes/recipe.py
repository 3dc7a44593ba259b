"""What a recipe file or a pasted command asks for, whatever its format. The readers fill it in."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...module_utils._shared.errors import SparkedgeError
from ...module_utils._shared.model.engines.kind import EngineKind
from ...module_utils._shared.model.engines.table import find_engine_kind
from ...module_utils._shared.model.engines.vllm import VLLM

UNKNOWN_ENGINES = {
    "TensorRT-LLM": "trtllm|tensorrt",
    "Ollama": "ollama",
    "Atlas": r"\batlas\b",
    "TensorFold": "tensorfold",
}


@dataclass
class Recipe:
    where: str
    file: Path | None = None  # None for a command, which is the user's own text
    engine: EngineKind = VLLM
    model: str | None = None  # as the command names it
    repo: str | None = None  # as the file does, where it says so apart from the command
    revision: str | None = None
    image: str | None = None
    build: str | None = None  # what would have to be built from source to get the image
    flags: list[tuple[str, Any]] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    min_nodes: int = 1
    max_nodes: int | None = None
    mods: list[str] = field(default_factory=list)
    hooks: list[Any] = field(default_factory=list)  # a line of shell, or a mapping that copies a folder
    mounts: dict[str, str] = field(default_factory=dict)  # the host's path, by the container's
    privileges: list[str] = field(default_factory=list)  # as Docker's options
    security_options: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)

    def note_engine(self, name: str) -> None:
        """`name` is that of a program or an image."""
        if known := find_engine_kind(name):
            self.engine = known
        else:
            self.refuse_unknown_engines(name)

    def note_runtime(self, name: str) -> None:
        self.note_engine(name)
        if not find_engine_kind(name):
            raise self.unknown_engine(name)

    def refuse_unknown_engines(self, name: str) -> None:
        for engine, pattern in UNKNOWN_ENGINES.items():
            if re.search(pattern, name, re.IGNORECASE):
                raise self.unknown_engine(engine)

    def unknown_engine(self, engine: str) -> SparkedgeError:
        return SparkedgeError(
            f"{self.where} is for {engine}, whose files are not read here. Write its entry with `engine: other`, "
            "its `image`, `memory_gib`, and a `command` such as `serve {model} --port {port}`."
        )
