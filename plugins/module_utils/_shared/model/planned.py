"""An entry with its port, commit, image and rank on one host, and the plan that holds all of a host's."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import PurePosixPath
from typing import Any

from .detection import task_by_files
from .entry import Entry
from .parts import Pin, for_forecast, in_container, located
from .references import gguf_pattern
from .wire import Wire, build

STANDBY_OFFSET = 10000
RELAY_OFFSET = 5000  # from a relay's port to its engine's


def port_pair(port: int) -> tuple[int, int]:
    """A model's own port, and the one that its successor takes in a switch with no gap."""
    return port, port + STANDBY_OFFSET


def inner_ports(entry: Entry, port: int) -> list[int]:
    """Those of the engine itself, where a relay has the model's."""
    return [] if entry.kind.is_native else [one + RELAY_OFFSET for one in port_pair(port)]


@dataclass(frozen=True)
class Download:
    """What hf_snapshot is asked."""

    kind: str
    repo: str
    commit: str
    include: list[str]
    cache_dir: str  # empty for the one in the settings
    quant: str | None = None

    @property
    def patterns(self) -> list[str]:
        return [gguf_pattern(self.quant)] if self.quant else self.include


@dataclass(frozen=True)
class Weights:
    """A model's own, and those of its other parts."""

    commit: str | None  # None for a folder
    model_config: dict[str, Any]
    checkpoint_gib: float
    files: list[str] = field(default_factory=list, compare=False)  # the small ones; 0.1.0 did not note them
    parts: dict[str, Pin] = field(default_factory=dict)  # by the key of each one's Source
    gguf: list[str] = field(default_factory=list)  # the model's file or shards, and then any projector

    def __post_init__(self) -> None:
        parts = {key: pin if isinstance(pin, Pin) else build(Pin, pin) for key, pin in self.parts.items()}
        object.__setattr__(self, "parts", parts)

    @property
    def commits(self) -> str | None:
        """One word that changes with any of them."""
        commits = [self.commit, *(self.parts[key].commit for key in sorted(self.parts))]
        return "+".join(filter(None, commits)) or None

    def downloads(self, entry: Entry, snapshot: str = "") -> list[Download]:
        """All that comes from the Hub. `snapshot` is that of a release, which may lie in an earlier cache."""
        parts = [
            Download(pin.kind, pin.repo, str(pin.commit), [], str(pin.cache_dir), pin.quant)
            for pin in self.parts.values()
            if pin.repo
        ]
        if not entry.repo:
            return parts
        cache_dir = snapshot and str(PurePosixPath(snapshot).parents[2])
        return [
            Download(entry.weights_kind, entry.repo, str(self.commit), entry.include, cache_dir, entry.quant),
            *parts,
        ]

    def locate(self, flags: Mapping[str, Any], entry: Entry) -> dict[str, Any]:
        return located(flags, entry, in_container(entry.repo, self.commit), self.files, self.parts)

    def settle_task(self, entry: Entry) -> Entry:
        if not entry.is_task_open:
            return entry
        return entry.with_task(task_by_files(entry.name, entry.vllm_args, self.model_config, self.files))

    def describe(self, entry: Entry) -> Wire:
        """The entry with these weights, as the budget takes it."""
        return {**entry.to_wire(), **asdict(self), **for_forecast(entry, self.parts.values())}


@dataclass(frozen=True)
class Image:
    id: str  # in check mode, None for one that is still to be pulled
    vllm_version: str | None
    command: list[str]  # what stands between its entry point and the engine's arguments
    content: str = ""  # what the nodes of a group compare, since their IDs may differ


@dataclass(frozen=True)
class Sizing:
    """What a release takes from the memory forecast."""

    vllm_args: dict[str, Any]
    max_model_len: int
    budget_gib: float
    gapless: bool


@dataclass(frozen=True)
class Peer:
    """The node from which the others of a group copy the weights."""

    host: str
    address: str


@dataclass(frozen=True)
class PlannedModel:
    entry: Entry
    port: int
    nodes: list[str]  # its group's hosts, the leader first
    rank: int
    image: str  # the pinned ID, or else the entry's tag
    update_image: bool
    weights: Weights | None = None  # until they are looked up
    lookups: list[Wire] = field(default_factory=list)  # for hf_model_info, each with a key and a host
    peer: Peer | None = None
    needs_files: bool = False
    kept_release: str = ""  # the running release, where nothing of it has to change

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def downloads(self) -> list[Download]:
        return self.weights.downloads(self.entry) if self.weights else []

    @classmethod
    def from_wire(cls, wire: Wire) -> PlannedModel:
        weights = build(Weights, wire) if wire["resolved"] else None
        peer = wire["peer"] and build(Peer, wire["peer"])
        return build(cls, wire, entry=Entry.from_wire(wire["entry"]), weights=weights, peer=peer)

    def to_wire(self) -> Wire:
        """Flat, so that the budget and the image's check can take it as it is."""
        entry, weights = self.entry, self.weights
        wire = {**(weights.describe(entry) if weights else entry.to_wire()), **asdict(self)}
        del wire["weights"]
        if weights:
            wire["engine_args"] = weights.locate(wire["vllm_args"], entry)
            wire["downloads"] = list(map(asdict, self.downloads))
        return {**wire, "resolved": bool(weights), "ports": list(port_pair(self.port)), "include": entry.include}


@dataclass(frozen=True)
class HostPlan:
    models: list[PlannedModel]
    rejected: list[str]  # releases that were rolled back from, and that the inventory still asks for
    takes_over: str
    addresses: list[str]
    vram_gib: float | None

    @classmethod
    def from_wire(cls, wire: Wire) -> HostPlan:
        return build(cls, wire, models=[PlannedModel.from_wire(model) for model in wire["models"]])

    def to_wire(self) -> Wire:
        return {**asdict(self), "models": [model.to_wire() for model in self.models]}


@dataclass(frozen=True)
class Member:
    """One host's models with their images."""

    models: dict[str, PlannedModel] = field(default_factory=dict)
    images: dict[str, Image] = field(default_factory=dict)

    @classmethod
    def from_wire(cls, models: Sequence[Wire], images: Sequence[Wire]) -> Member:
        planned = {model.name: model for model in map(PlannedModel.from_wire, models)}
        return cls(planned, {image["name"]: build(Image, image) for image in images})
