"""A model's other parts, such as a draft: where each comes from, its pin, and where the engine finds it."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import PurePosixPath
from typing import Any

from ..errors import SparkedgeError
from .entry import Entry
from .references import (
    ADAPTER,
    EXTRA_MOUNT,
    FILE,
    FOLDER_MOUNT,
    GGUF,
    HUB_MOUNT,
    MODEL,
    Reference,
    redirect,
    references,
)
from .wire import Wire, build

_LORA_RANKS = (16, 32, 64, 128, 256, 320, 512)  # those that vLLM takes, from its default up


@dataclass(frozen=True)
class Source:
    """What hf_model_info is asked."""

    kind: str
    repo: str | None
    revision: str
    path: str | None  # on the host
    quant: str | None = None

    @property
    def key(self) -> str:
        source = self.path or f"{self.repo}@{self.revision}"
        if self.quant:
            return f"{source}:{self.quant}"
        return source if self.kind == MODEL else f"{self.kind} {source}"


@dataclass(frozen=True)
class Pin:
    kind: str
    repo: str | None  # these three are None for a folder
    commit: str | None
    cache_dir: str | None
    path: str | None
    model_config: dict[str, Any]
    checkpoint_gib: float
    quant: str | None = None
    gguf: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, source: Source, found: Wire, cache_dir: str | None = None) -> Pin:
        """`found` is what hf_model_info said of it, here or on another host."""
        return build(cls, {**found, **asdict(source), "cache_dir": cache_dir})


def own_source(entry: Entry) -> Source:
    return Source(entry.weights_kind, entry.repo, entry.revision, entry.path, entry.quant)


def source_of(entry: Entry, reference: Reference) -> Source | None:
    """None for what is the model's own, or lies in a place that the role does not fill."""
    if reference.repo:
        is_own = reference.repo == entry.repo and reference.revision in ("main", entry.revision)
        source = Source(reference.kind, reference.repo, reference.revision, None, reference.quant)
        return None if is_own and reference.kind not in (ADAPTER, GGUF) else source
    path = mounted_path(entry, reference.target)
    return Source(reference.kind, None, "main", path) if path and reference.kind in (MODEL, ADAPTER) else None


def sources_of(entry: Entry) -> list[Source]:
    return list(dict.fromkeys(filter(None, (source_of(entry, one) for one in references(entry.vllm_args)))))


def mounted_path(entry: Entry, target: str) -> str | None:
    """The host's path for one in the container that the entry's own `mounts` provide."""
    path = PurePosixPath(target)
    for mount in sorted(entry.mounts, key=lambda mount: -len(mount.target)):
        if path.is_relative_to(mount.target):
            return str(mount.source / path.relative_to(mount.target))
    return None


def in_container(repo: str | None, commit: str | None) -> str:
    """A path spares vLLM the look-up of a branch, which fails offline after a download by commit."""
    return f"{HUB_MOUNT}/models--{repo.replace('/', '--')}/snapshots/{commit}" if repo else FOLDER_MOUNT


def located(
    flags: Mapping[str, Any], entry: Entry, own_folder: str, own_files: Collection[str], pins: Mapping[str, Pin]
) -> dict[str, Any]:
    """The flags as the engine gets them. What is not found here is left for the image to have."""

    def place(reference: Reference) -> str:
        name = reference.target.removeprefix("./")
        if reference.kind == FILE and name in {file.name for file in entry.extra_files}:
            return f"{EXTRA_MOUNT}/{name}"
        if reference.kind == FILE:  # Mods often bring a mended template under the name of the model's own.
            return f"{own_folder}/{name}" if name in own_files and not entry.mods else reference.target
        source = source_of(entry, reference)
        if source is None:
            return own_folder if reference.repo else reference.target
        pin = pins.get(source.key)
        return "/".join([in_container(pin.repo, pin.commit), *pin.gguf[:1]]) if pin and pin.repo else reference.target

    return redirect(flags, place)


def for_forecast(entry: Entry, pins: Collection[Pin]) -> Wire:
    """The keys of a model in unified_memory_budget that its parts decide."""
    keys: dict[str, Any] = {}
    for draft in (pin for pin in pins if pin.kind in (MODEL, GGUF)):
        keys.update(draft_config=draft.model_config, draft_gib=draft.checkpoint_gib)
    if adapters := [pin for pin in pins if pin.kind == ADAPTER]:
        keys["adapters_gib"] = sum(pin.checkpoint_gib for pin in adapters)
        keys["vllm_args"] = {**entry.vllm_args, "max_lora_rank": _lora_rank(entry, adapters)}
    return keys


def _lora_rank(entry: Entry, adapters: Collection[Pin]) -> int:
    """vLLM finds a rank too high only after it has loaded the model."""

    def rank(pin: Pin) -> int:
        return max(map(int, [pin.model_config.get("r", 8), *(pin.model_config.get("rank_pattern") or {}).values()]))

    widest = max(adapters, key=rank)
    fitting = next((choice for choice in _LORA_RANKS if choice >= rank(widest)), _LORA_RANKS[-1])
    most = entry.vllm_args.get("max_lora_rank", fitting)
    if most < rank(widest):
        advice = "Leave that flag out." if fitting >= rank(widest) else "vLLM serves no higher one."
        raise SparkedgeError(
            f"{entry.name}: the adapter {widest.repo or widest.path} has rank {rank(widest)}, and max_lora_rank is "
            f"{most}. {advice}"
        )
    return int(most)
