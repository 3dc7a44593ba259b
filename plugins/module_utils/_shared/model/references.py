"""What an engine's flags refer to beside the model: a draft, a tokenizer, adapters, a template or a parser plugin."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

# The first four are also the kinds of thing that a repository can hold.
MODEL, TOKENIZER, ADAPTER, GGUF, FILE = "model", "tokenizer", "adapter", "gguf", "file"
DEFAULT_QUANT = "Q4_K_M"  # as llama.cpp's own -hf has it
# Where the engine's container has the Hub cache, a model's own folder, and the entry's extra files.
HUB_MOUNT, FOLDER_MOUNT, EXTRA_MOUNT = "/models/hub", "/models/local", "/opt/extra"

_KIND_OF_FLAG = {
    **dict.fromkeys(("spec_model", "speculative_draft_model_path", "speculative_model"), MODEL),
    **dict.fromkeys(("hf_config_path", "tokenizer", "tokenizer_path"), TOKENIZER),
    **dict.fromkeys(("mmproj", "model_draft"), GGUF),
    **dict.fromkeys(("chat_template", "chat_template_file", "reasoning_parser_plugin", "tool_parser_plugin"), FILE),
}
# The same flags take a template's text, a module's name, or a method of drafting such as ngram.
_NAMES_FILES = {FILE: r"[^{}\n]+\.(j2|jinja2?|py)", MODEL: r".*/.*"}
_REPO = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?<!\.gguf)(?::([\w./-]+))?(?:@(\S+))?", re.ASCII)


@dataclass(frozen=True)
class Reference:
    flag: str
    kind: str
    target: str  # as the flag has it: a repository, or a path in the engine's container
    repo: str | None
    revision: str
    name: str  # an adapter's public one
    quant: str | None = None

    @property
    def label(self) -> str:
        return f"the adapter {self.name}" if self.name else f"--{self.flag.replace('_', '-')}"


def gguf_pattern(quant: str) -> str:
    """As an item of hf_snapshot's `include`."""
    return f"{GGUF}:{quant}"


def has_own_weights(kind: str) -> bool:
    """Whether the files that vLLM would load are wanted."""
    return kind in (MODEL, ADAPTER)


def references(flags: Mapping[str, Any]) -> list[Reference]:
    found: list[Reference] = []

    def note(reference: Reference) -> str:
        found.append(reference)
        return reference.target

    redirect(flags, note)
    return found


def redirect(flags: Mapping[str, Any], new_target: Callable[[Reference], str]) -> dict[str, Any]:
    """The flags with each reference pointed where `new_target` says."""

    def moved(flag: str, kind: str, target: object, revision: object = None, name: str = "") -> object:
        if not isinstance(target, str) or not re.fullmatch(_NAMES_FILES.get(kind, ".+"), target):
            return target
        hub = _REPO.fullmatch(target) if kind != FILE else None
        repo, quant, own_revision = hub.groups() if hub else (None, None, None)
        quant = quant or DEFAULT_QUANT if kind == GGUF else None
        return new_target(Reference(flag, kind, target, repo, str(own_revision or revision or "main"), name, quant))

    def moved_adapter(module: object) -> object:
        if isinstance(module, str) and module.startswith("{"):
            with suppress(ValueError):
                module = json.loads(module)
        if isinstance(module, Mapping) and {"name", "path"} <= module.keys():
            return {**module, "path": moved("lora_modules", ADAPTER, module["path"], name=str(module["name"]))}
        if isinstance(module, str) and "=" in module:
            name, _, target = module.partition("=")
            return f"{name}={moved('lora_modules', ADAPTER, target, name=name)}"
        return module  # vLLM's own parser refuses it

    changed = dict(flags)
    for flag, value in sorted(flags.items()):
        if flag in _KIND_OF_FLAG:
            changed[flag] = moved(flag, _KIND_OF_FLAG[flag], value, flags.get(f"{flag.removesuffix('_path')}_revision"))
        elif flag == "speculative_config" and isinstance(value, Mapping) and "model" in value:
            changed[flag] = {**value, "model": moved(flag, MODEL, value["model"], value.get("revision"))}
        elif flag == "lora_modules":
            changed[flag] = list(map(moved_adapter, value)) if isinstance(value, list) else moved_adapter(value)
    return changed
