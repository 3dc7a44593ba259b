"""The deployment: every model on every Spark, and what the Sparks must agree on."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from .._errors import SparkedgeError
from .entry import Entry
from .planned import Weights
from .wire import Wire, build


@dataclass(frozen=True)
class Replica:
    name: str
    served_names: list[str]
    task: str
    rank: int
    ports: list[int]


@dataclass(frozen=True)
class Backend:
    """A model as the edge sees it."""

    name: str
    served_names: list[str]
    task: str
    servers: list[str]


@dataclass(frozen=True)
class Spark:
    address: str | None = None
    addresses: list[str] = field(default_factory=list)
    models: list[Replica] = field(default_factory=list)
    pins: dict[str, Weights] = field(default_factory=dict)  # by repo@revision
    rejected: list[str] = field(default_factory=list)  # fingerprints of entries
    key_digest: str | None = None

    @classmethod
    def from_wire(cls, wire: Wire) -> Spark:
        models = [build(Replica, model) for model in wire.get("models", ())]
        pins = {source: build(Weights, pin) for source, pin in wire.get("pins", {}).items()}
        return build(cls, wire, models=models, pins=pins)


@dataclass(frozen=True)
class Deployment:
    hosts: list[str]  # in the order in which they switch
    sparks: dict[str, Spark]  # those that answered

    @classmethod
    def from_wire(cls, reports: Mapping[str, Wire]) -> Deployment:
        """From spark_state's result for each host, which is empty where the host did not answer."""
        return cls(list(reports), {host: Spark.from_wire(report) for host, report in reports.items() if report})

    @property
    def silent(self) -> list[str]:
        return [host for host in self.hosts if host not in self.sparks]

    @property
    def pins(self) -> dict[str, Weights]:
        """Where hosts differ, the first in the inventory wins."""
        return {source: pin for spark in reversed(self.sparks.values()) for source, pin in spark.pins.items()}

    def ranked(self, entry: Entry) -> list[str]:
        """A group's nodes in the order in which they switch, so that the leader goes first."""
        if unknown := [node for node in entry.nodes if node not in self.hosts]:
            raise SparkedgeError(
                f"{entry.name} names {', '.join(unknown)} in `nodes`. The Sparks are {', '.join(self.hosts)}."
            )
        return [host for host in self.hosts if host in entry.nodes]

    def leader(self, entry: Entry) -> Spark:
        return self.sparks.get(self.ranked(entry)[0], Spark()) if entry.nodes else Spark()

    def check_key(self, key_digest: str, is_new: bool, left_out: Collection[str]) -> None:
        if is_new and (silent := [host for host in self.silent if host in left_out]):
            raise SparkedgeError(
                f"{', '.join(silent)} did not answer and may already have the engine key. "
                "Bring it back, or set spark_vllm_api_key."
            )
        if left_out and any(spark.key_digest not in (None, key_digest) for spark in self.sparks.values()):
            raise SparkedgeError(
                f"This run would change the engine key and leaves out {', '.join(left_out)}. Run it without --limit."
            )

    def backends(self) -> list[Backend]:
        """Models of one name are replicas. Of a model that spans hosts, only the leader serves."""
        merged: dict[str, Backend] = {}
        for host, spark in self.sparks.items():
            for model in (model for model in spark.models if not model.rank):
                known = merged.get(model.name, Backend(model.name, model.served_names, model.task, []))
                if known.task != model.task:
                    raise SparkedgeError(f"{model.name} has another task on {host}. Give it another name there.")
                # The edge does not rewrite a request, so only a name that every replica knows can be offered.
                shared = [name for name in known.served_names if name in model.served_names] or [model.name]
                servers = [*known.servers, *(f"{spark.address}:{port}" for port in model.ports)]
                merged[model.name] = replace(known, served_names=shared, servers=servers)
        backends: list[Backend] = []
        for backend in merged.values():  # Two models from one repository: its id means the first.
            claimed = {name for earlier in backends for name in earlier.served_names}
            backends.append(replace(backend, served_names=[n for n in backend.served_names if n not in claimed]))
        return backends
