"""An entry with its port, commit, image and rank on one host, and the plan that holds all of a host's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from .entry import Entry
from .wire import Wire, build

STANDBY_OFFSET = 10000


def port_pair(port: int) -> tuple[int, int]:
    """A model's own port, and the one that its successor takes in a switch with no gap."""
    return port, port + STANDBY_OFFSET


@dataclass(frozen=True)
class Weights:
    commit: str | None  # None for a folder
    model_config: dict[str, Any]
    checkpoint_gib: float


@dataclass(frozen=True)
class Image:
    id: str  # in check mode, None for one that is still to be pulled
    vllm_version: str | None
    command: list[str]
    derived: str = ""  # its name, if it has mods: each node builds its own, so their IDs differ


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
    peer: Peer | None = None
    needs_files: bool = False
    kept_release: str = ""  # the running release, where nothing of it has to change

    @property
    def name(self) -> str:
        return self.entry.name

    @classmethod
    def from_wire(cls, wire: Wire) -> PlannedModel:
        weights = build(Weights, wire) if wire["resolved"] else None
        peer = wire["peer"] and build(Peer, wire["peer"])
        return build(cls, wire, entry=Entry.from_wire(wire["entry"]), weights=weights, peer=peer)

    def to_wire(self) -> Wire:
        """Flat, so that the budget and the image's check can take it as it is."""
        own = asdict(self)
        weights = own.pop("weights") or {}
        derived = {"resolved": bool(weights), "ports": list(port_pair(self.port)), "include": self.entry.include}
        return {**self.entry.to_wire(), **weights, **own, **derived}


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
        # An image's result names its model. One with no name, as 0.1.0 took them, stands in the plan's order.
        return cls(planned, {image.get("name") or name: build(Image, image) for name, image in zip(planned, images)})
