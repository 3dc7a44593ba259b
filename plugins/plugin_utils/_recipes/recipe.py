"""What a recipe file or a pasted command asks for, whatever its format. The readers fill it in."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...module_utils._shared.errors import SparkedgeError

OTHER_ENGINES = {
    "SGLang": r"sglang",
    "llama.cpp": r"llama[-_.]?(cpp|server|cli)",
    "TensorRT-LLM": r"trtllm|tensorrt",
    "Ollama": r"ollama",
    "Atlas": r"\batlas\b",
}


@dataclass
class Recipe:
    where: str
    file: Path | None = None  # None for a command, which is the user's own text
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

    def refuse_other_engines(self, name: str) -> None:
        """`name` is that of a runtime, a program or an image."""
        for engine, pattern in OTHER_ENGINES.items():
            if re.search(pattern, name, re.IGNORECASE):
                raise self.not_vllm(engine)

    def not_vllm(self, engine: str) -> SparkedgeError:
        return SparkedgeError(
            f"{self.where} is for {engine}. The flag check, the memory forecast and the gate know only vLLM. "
            "Use a vLLM recipe for this model."
        )
