"""What a memory budget needs to know of a model, without its weights."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..._shared.errors import SparkedgeError
from ..._shared.meminfo import GIB
from ..._shared.model.references import ADAPTER, DEFAULT_QUANT, GGUF, MODEL, TOKENIZER, gguf_pattern, has_own_weights
from .cache import RepoCache, explained_os_errors
from .files import File
from .folder import inspect_folder
from .gguf import choose_gguf
from .hub import Hub
from .resolve import resolve_commit, resolve_manifest
from .selection import Reader, is_weights, read_json
from .source import local_folder, parse_cache_dir, parse_source


@explained_os_errors()
def model_info(
    repo: str | None = None,
    revision: str | None = None,
    token: str | None = None,
    endpoint: str | None = None,
    cache_dir: str | Path | None = None,
    path: str | Path | None = None,
    update: bool = False,
    kind: str = MODEL,
    quant: str | None = None,
) -> dict[str, Any]:
    quant = quant or DEFAULT_QUANT
    include = [gguf_pattern(quant)] if kind == GGUF else []
    folder = local_folder(repo, path)
    if folder:
        listed = inspect_folder(folder, include, has_own_weights(kind))
        facts = _describe(str(folder), kind, quant, listed, lambda name: (folder / name).read_bytes())
        return {**facts, "commit": None, "download_gib": 0.0}

    source = parse_source(repo, revision, endpoint, token)
    cache = RepoCache(parse_cache_dir(cache_dir), source.repo)
    waits: list[str] = []
    hub = Hub(source, waits.append)
    commit = resolve_commit(hub, cache, update)
    manifest, _warnings = resolve_manifest(hub, cache, commit, include, with_weights=has_own_weights(kind))
    files = {file.name: file for file in manifest.files}
    facts = _describe(
        source.repo, kind, quant, manifest.files, lambda name: hub.read(commit, files[name], manifest.snapshot)
    )
    return {
        **facts,
        "commit": commit,
        "download_gib": _gib(cache.bytes_to_fetch(manifest.missing())),
        "warnings": waits,
    }


def _describe(model: str, kind: str, quant: str, files: Iterable[File], read: Reader) -> dict[str, Any]:
    sizes = {file.name: file.size for file in files}
    small = [name for name in sizes if not is_weights(name)]
    if kind == TOKENIZER:
        return {"model_config": {}, "checkpoint_gib": 0.0, "files": small}
    if kind == GGUF:
        chosen = choose_gguf(model, quant, sizes)
        return {
            "model_config": {},
            "checkpoint_gib": _gib(sum(map(sizes.__getitem__, chosen))),
            "files": small,
            "gguf": chosen,
        }
    config = _adapter_config(model, small, read) if kind == ADAPTER else _model_config(model, small, read)
    weights = {name: size for name, size in sizes.items() if is_weights(name) and not name.endswith(".gguf")}
    # A snapshot may hold Mistral's own format as well, and only one of the two is loaded.
    mistral = sum(size for name, size in weights.items() if name.startswith("consolidated"))
    checkpoint = max(mistral, sum(weights.values()) - mistral)
    return {"model_config": config, "checkpoint_gib": _gib(checkpoint), "files": small}


def _model_config(model: str, names: list[str], read: Reader) -> Any:
    for name in ("config.json", "params.json"):
        if name in names:
            return read_json(model, name, read)
    raise SparkedgeError(
        f"{model} has no config.json, so vLLM cannot load it. If it is an adapter, list it in its model's `adapters`."
    )


def _adapter_config(adapter: str, names: list[str], read: Reader) -> Any:
    if "adapter_config.json" not in names:
        raise SparkedgeError(f"{adapter} has no adapter_config.json. If it is a whole model, give it an entry.")
    config = read_json(adapter, "adapter_config.json", read)
    if (method := str(config.get("peft_type", "LORA"))).upper() != "LORA":
        raise SparkedgeError(f"{adapter} is an adapter of the type {method}, and vLLM serves only LoRA.")
    return config


def _gib(size: int) -> float:
    return round(size / GIB, 6)
