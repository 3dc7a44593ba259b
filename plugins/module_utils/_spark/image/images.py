"""Images that Docker holds, and how an engine is started in each."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from ..._shared.errors import SparkedgeError
from ..._shared.model.engines.kind import EngineKind
from ..._shared.model.engines.vllm import VLLM
from ..._shared.model.wire import digest
from ..._shared.process import attempt

SHELLS = frozenset({"sh", "bash", "dash"})
# Versions of Docker differ in which other keys they report, and in whether they report an empty one.
RUN_SETTINGS = ("Cmd", "Entrypoint", "Env", "User", "WorkingDir")


@dataclass(frozen=True)
class Image:
    reference: str
    id: str
    entrypoint: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    digests: tuple[str, ...] = ()
    content: str = ""  # the same on every host; the ID is not, since Docker's two image stores hash different things
    python_path: str = ""

    def command_for(self, engine: EngineKind) -> list[str]:
        """What stands between the image's entry point and the engine's arguments."""
        programs = tuple(_programs(self.entrypoint))
        for ending, rest in engine.entry_points.items():
            if programs[-len(ending) :] == ending:
                return list(rest)
        if engine.program and _swallows_arguments(self.entrypoint):
            raise SparkedgeError(
                f"The entry point of {self.reference}, {json.dumps(self.entrypoint)}, would not run "
                f"`{' '.join(engine.program)}`. Build an image from it that adds the line ENTRYPOINT "
                f"{json.dumps(engine.program)}."
            )
        return list(engine.program)

    @property
    def wrapper(self) -> tuple[str, ...]:
        """The entry point, where it prepares the environment and then runs any command, as NGC's does."""
        return self.entrypoint if self.command_for(VLLM) == list(VLLM.program) else ()


def find_image(reference: str) -> Image | None:
    result = attempt("docker", "image", "inspect", "--", reference)
    if result.returncode:
        if "no such image" in result.stderr.lower():
            return None
        if "reference" in result.stderr:
            raise SparkedgeError(f"'{reference}' is not an image name, such as nvcr.io/nvidia/vllm:26.05.post1-py3.")
        raise SparkedgeError(f"Docker cannot look up the image {reference}: {result.stderr.strip()}")
    details = json.loads(result.stdout)[0]
    config = details.get("Config") or {}
    return Image(
        reference=reference,
        id=details["Id"],
        entrypoint=tuple(config.get("Entrypoint") or ()),
        tags=tuple(details.get("RepoTags") or ()),
        digests=tuple(details.get("RepoDigests") or ()),
        content=_content(details),
        python_path=dict(line.partition("=")[::2] for line in config.get("Env") or ()).get("PYTHONPATH", ""),
    )


def _content(details: Mapping[str, Any]) -> str:
    config = details.get("Config") or {}
    return digest([details["RootFS"].get("Layers"), [config.get(name) or None for name in RUN_SETTINGS]])


def _programs(entrypoint: Sequence[str]) -> list[str]:
    return [PurePosixPath(word).name for word in entrypoint]


def _swallows_arguments(entrypoint: Sequence[str]) -> bool:
    """Whether this is a shell with no script, or with a `-c` script that never looks at its arguments."""
    if not entrypoint or _programs(entrypoint)[0] not in SHELLS:
        return False
    options = [word for word in entrypoint[1:] if word.startswith("-")]
    has_script_file = len(options) < len(entrypoint) - 1 and not any(option.endswith("c") for option in options)
    return not has_script_file and not any("$@" in word for word in entrypoint)
