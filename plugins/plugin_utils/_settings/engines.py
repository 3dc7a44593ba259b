"""An entry's engine, and what the entry may ask of it."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from typing import Any

from ...module_utils._shared.coerce import as_text
from ...module_utils._shared.errors import SparkedgeError
from ...module_utils._shared.model.engines.kind import EngineKind
from ...module_utils._shared.model.engines.other import OTHER, PLACEHOLDER
from ...module_utils._shared.model.engines.table import ENGINES, as_engine
from ...module_utils._shared.model.engines.vllm import VLLM
from ...module_utils._shared.model.references import DEFAULT_QUANT, GGUF
from .._recipes.sources import split_quant

_ONLY_VLLM = {
    "adapters": "Merge the adapter into the weights, or give its file in the engine's own flags and `mounts`.",
    "concurrency": "Set the engine's own flags for that, and `memory_gib`.",
    "draft_config": "Count the draft in `memory_gib`.",
    "nodes": "For replicas, leave `nodes` out: each Spark then runs its own.",
}


def choose_engine(entry: Mapping[str, Any], base: Mapping[str, Any], where: str) -> EngineKind:
    """As the entry says, or its profile or recipe, or else as its weights need."""
    own, inherited = (as_engine(one["engine"], f"{where}.engine") if "engine" in one else None for one in (entry, base))
    if own and inherited and own is not inherited:
        raise SparkedgeError(
            f"{where} has `engine: {own.name}`, and its profile, recipe or command is for {inherited.title}. Keep one."
        )
    is_gguf = split_quant(str(entry.get("repo") or entry.get("path")))[1]
    return own or inherited or (next(one for one in ENGINES.values() if GGUF in one.formats) if is_gguf else VLLM)


def refuse_what_it_lacks(engine: EngineKind, entry: Mapping[str, Any], where: str) -> None:
    if engine.is_native and "memory_gib" in entry:
        raise SparkedgeError(
            f"{where} has `memory_gib`, which is for engines with no forecast. Size vLLM with `concurrency`, or with "
            "gpu_memory_utilization in its flags."
        )
    for key in () if engine.is_native else (key for key in _ONLY_VLLM if entry.get(key)):
        raise SparkedgeError(f"{where} has `{key}`, which only vLLM can do here. {_ONLY_VLLM[key]}")


def refuse_owned(engine: EngineKind, section: Mapping[str, Any], where: str) -> None:
    for name in (name for name, value in section.items() if value is not None):
        # argparse takes any unique start of a flag for the flag.
        may_be_short = engine.is_native and len(name) > 2
        for owned in (one for one in engine.owned if one == name or (may_be_short and one.startswith(name))):
            raise SparkedgeError(f"{where} sets {owned}, which the role manages. {engine.owned[owned]}")


def settle_quant(engine: EngineKind, quant: str | None, where: str) -> str | None:
    if quant and GGUF not in engine.formats:
        raise SparkedgeError(
            f"{where} names weights in the GGUF format, which is not served by {engine.title} here. Set "
            "`engine: llama.cpp`, or use a safetensors build of the model, such as FP8 or NVFP4."
        )
    return quant or (DEFAULT_QUANT if engine.formats == (GGUF,) else None)


def read_words(entry: Mapping[str, Any], where: str) -> list[str]:
    """The `command` of an unknown engine, which follows its image as in `docker run`."""
    typed = entry.get("command") or []
    try:
        words = (
            list(map(str, typed))
            if isinstance(typed, list)
            else shlex.split(as_text(typed, where).replace("\\\n", " "))
        )
    except ValueError as error:
        raise SparkedgeError(f"{where}.command is not whole: {error}.") from None
    if words[:2] == ["docker", "run"]:
        raise SparkedgeError(f"{where}.command is a whole `docker run`. Give its `image`, and only what follows that.")
    flags = {word.lstrip("-").partition("=")[0].replace("-", "_"): True for word in words if word.startswith("--")}
    refuse_owned(OTHER, flags, f"{where}.command")
    return words


def unfilled(recipe: Mapping[str, Any], words: list[str], where: str) -> list[str]:
    """What an unknown engine's entry lacks to be deployed."""
    used = set(PLACEHOLDER.findall(str([words, recipe["vllm_args"], recipe["env"]])))
    if "port" not in used:
        raise SparkedgeError(
            f"{where} must tell its engine where to listen, as in `command: serve {{model}} --port {{port}}`."
        )
    lacks_weights = "model" in used and not (recipe.get("repo") or recipe.get("path"))
    return [f"{where} has {{model}} in its command. Give it a `repo` or a `path`."] if lacks_weights else []
