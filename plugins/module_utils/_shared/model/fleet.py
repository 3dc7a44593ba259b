"""The deployment: every model on every Spark, and what the Sparks must agree on."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..coerce import suggest
from ..errors import SparkedgeError
from .engines.table import ENGINES
from .engines.vllm import VLLM
from .entry import Entry
from .history import History, Parts
from .planned import Weights
from .waking import NOT_SERVING, WAKE_PORT
from .wire import Wire, build


@dataclass(frozen=True)
class Replica:
    """One model on one Spark."""

    name: str
    served_names: list[str]
    adapters: list[str]
    task: str
    rank: int
    ports: list[int]
    engine_names: list[str] | None  # the only ones to which its engine answers, or None where it answers to any
    release: str
    max_model_len: int | None
    enabled: bool
    on_demand: bool
    is_paused: bool
    engine: str

    @classmethod
    def from_wire(cls, wire: Wire) -> Replica:
        as_of_0_1_0: Wire = {
            "engine_names": wire.get("served_names"),
            "engine": VLLM.name,
            "adapters": [],
            "release": "",
            "max_model_len": None,
        }
        return build(cls, {**as_of_0_1_0, "enabled": True, "on_demand": False, "is_paused": False, **wire})

    def answers_to(self, name: str, as_adapter: bool = False) -> bool:
        if as_adapter:  # An engine that lacks it would answer with its own model.
            return name in self.adapters
        return self.engine_names is None or name in (self.name, *self.engine_names)


@dataclass(frozen=True)
class Route:
    """Some public names and the engines behind them, as an entry of edge_nginx_backends."""

    name: str
    served_names: list[str]
    task: str
    servers: list[str]
    takes_any_name: bool = False  # so that the edge has to refuse an unknown one
    max_model_len: int | None = None
    adapters: list[str] = field(default_factory=list)
    wake_servers: list[str] = field(default_factory=list)  # where to ask when no engine is up
    ignores_priority: bool = False

    def to_wire(self) -> Wire:
        return {key: value for key, value in vars(self).items() if value or key in ("served_names", "servers")}


@dataclass(frozen=True)
class KnownEdges:
    names: list[str] | None = None  # those that a Spark has served. None where an earlier release deployed it
    has_site: bool = False  # the Spark itself has an edge's files
    has_keys: bool = False


@dataclass(frozen=True)
class Spark:
    address: str | None = None
    addresses: list[str] = field(default_factory=list)
    models: list[Replica] = field(default_factory=list)
    pins: dict[str, Weights] = field(default_factory=dict)  # by repo@revision
    rejected: list[str] = field(default_factory=list)  # fingerprints of entries
    key_digest: str | None = None
    running_digests: list[str] = field(default_factory=list)  # these differ after a switch that was cut off
    edges: KnownEdges = field(default_factory=KnownEdges)
    history: History = field(default_factory=History)
    last_good: list[str] = field(default_factory=list)
    earlier: dict[str, str] = field(default_factory=dict)  # by model, the release before its current one
    releases: dict[str, Wire] = field(default_factory=dict)  # by ID, those above as they are stored
    down: list[str] = field(default_factory=list)  # the models that should serve, and do not

    @classmethod
    def from_wire(cls, wire: Wire) -> Spark:
        return build(
            cls,
            wire,
            models=[Replica.from_wire(model) for model in wire.get("models", ())],
            down=[model["name"] for model in wire.get("models", ()) if model.get("state") in NOT_SERVING],
            pins={source: build(Weights, pin) for source, pin in wire.get("pins", {}).items()},
            history=History.from_wire(wire.get("history") or {}),
            edges=build(KnownEdges, wire.get("edges", {})),
        )

    @cached_property
    def serving(self) -> dict[str, Replica]:
        """Of a model that spans hosts, only the leader serves."""
        return {model.name: model for model in self.models if model.enabled and not model.rank}

    def servers(self, model: str) -> list[str]:
        return [f"{self.address}:{port}" for port in self.serving[model].ports] if model in self.serving else []


@dataclass(frozen=True)
class Deployment:
    hosts: list[str]  # in the inventory's order
    sparks: dict[str, Spark]  # those that answered

    @classmethod
    def from_wire(cls, reports: Mapping[str, Wire]) -> Deployment:
        """From spark_state's result for each host, which is empty where the host did not answer."""
        return cls(list(reports), {host: Spark.from_wire(report) for host, report in reports.items() if report})

    @property
    def silent(self) -> list[str]:
        return [host for host in self.hosts if host not in self.sparks]

    @property
    def key_digests(self) -> list[str]:
        """Of every key that an engine has, or would be started with."""
        stored = [spark.key_digest for spark in self.sparks.values() if spark.key_digest]
        return list(dict.fromkeys([*stored, *(one for spark in self.sparks.values() for one in spark.running_digests)]))

    @property
    def pins(self) -> dict[str, Weights]:
        """Where hosts differ, the first in the inventory wins."""
        return {source: pin for spark in reversed(self.sparks.values()) for source, pin in spark.pins.items()}

    @property
    def rejected(self) -> set[str]:
        """An entry that one Spark has rolled back from is rejected on all, or the next run would split the fleet."""
        return {fingerprint for spark in self.sparks.values() for fingerprint in spark.rejected}

    @property
    def parts(self) -> Parts:
        return {host: sorted(model.release for model in spark.models) for host, spark in self.sparks.items()}

    @property
    def history(self) -> History:
        """The newest that any Spark has. Before the first, it follows from what each Spark remembers of itself."""
        own = [spark.history for host, spark in self.sparks.items() if spark.history.names(host)]
        last_good = {host: sorted(spark.last_good) or self.parts[host] for host, spark in self.sparks.items()}
        return max(own, key=lambda one: one.number) if own else History.of(self.parts, last_good)

    def with_sparks(self, sparks: Mapping[str, Spark]) -> Deployment:
        merged = {**self.sparks, **sparks}
        return replace(self, sparks={host: merged[host] for host in self.hosts if host in merged})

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

    def check_tasks(self) -> None:
        for host, spark in self.sparks.items():
            for name, model in spark.serving.items():
                if model.task != self.replicas(name)[0].task:
                    raise SparkedgeError(f"{name} has another task on {host}. Give it another name there.")

    def replicas(self, model: str) -> list[Replica]:
        """Models of one name are replicas."""
        return [spark.serving[model] for spark in self.sparks.values() if model in spark.serving]

    def check_deployed(self, model: str) -> None:
        if model not in (deployed := {one.name for spark in self.sparks.values() for one in spark.models}):
            raise SparkedgeError(f"No model '{model}' is deployed.{suggest(model, deployed)}")

    def servers(self, model: str) -> list[str]:
        return [server for spark in self.sparks.values() for server in spark.servers(model)]

    def wake_servers(self, model: str) -> list[str]:
        """A Spark on which it can be woken, or with none, one that says why it is paused."""
        replicas = [(spark.address, spark.serving[model]) for spark in self.sparks.values() if model in spark.serving]
        asleep = [address for address, one in replicas if one.on_demand and not one.is_paused]
        return [
            f"{address}:{WAKE_PORT}" for address in asleep or [address for address, one in replicas if one.is_paused]
        ]

    def owners(self) -> dict[str, str]:
        """Each public name's model. Where two have a name, such as the id of one repository, it means the first."""
        return self._owners

    @cached_property
    def _owners(self) -> dict[str, str]:
        models = list(dict.fromkeys(name for spark in self.sparks.values() for name in spark.serving))
        owners: dict[str, str] = {}
        for model in models:
            replicas = self.replicas(model)
            names = [name for replica in replicas for name in replica.served_names]
            # The edge does not rewrite a request, so every replica must answer to the name.
            for name in [name for name in names if all(one.answers_to(name) for one in replicas)] or [model]:
                owners.setdefault(name, model)
            for name in [name for name in replicas[0].adapters if all(name in one.adapters for one in replicas)]:
                owners.setdefault(name, model)
        return {**owners, **{model: owners.get(model, model) for model in models}}

    def routes(self) -> list[Route]:
        return merged(
            route_to(name, self.replicas(model), self.servers(model), self.wake_servers(model))
            for name, model in self.owners().items()
        )

    def pause_notice(self) -> str:
        paused = {host: [one.name for one in spark.models if one.is_paused] for host, spark in self.sparks.items()}
        where = "; ".join(f"{', '.join(names)} on {host}" for host, names in paused.items() if names)
        return where and f"Paused until resume.yml: {where}."

    def problems(self) -> Iterator[str]:
        """The ways in which the Sparks are not one whole deployment."""
        history, parts = self.history, self.parts
        if len(parts) > 1 and not history.is_whole(parts):
            latest = history.deployments[0]
            yield (
                f"The fleet is split: {', '.join(latest.differs_on(parts))} does not run deployment {latest.id}. "
                "Run site.yml to finish that change, or rollback.yml to undo it."
            )
        if len({spark.key_digest for spark in self.sparks.values()} - {None}) > 1:
            yield "The Sparks have different engine keys. Run site.yml."


def route_to(name: str, replicas: Sequence[Replica], servers: Iterable[str], wake_servers: Iterable[str]) -> Route:
    is_adapter = name in replicas[0].adapters
    return Route(
        replicas[0].name,
        [] if is_adapter else [name],
        replicas[0].task,
        list(dict.fromkeys(servers)),
        takes_any_name=any(replica.engine_names is None for replica in replicas),
        max_model_len=min(filter(None, (replica.max_model_len for replica in replicas)), default=None),
        adapters=[name] if is_adapter else [],
        wake_servers=list(dict.fromkeys(wake_servers)),
        ignores_priority=not all(ENGINES[replica.engine].is_native for replica in replicas),
    )


def merged(routes: Iterable[Route]) -> list[Route]:
    """One route for all the names that go the same way."""
    ways: dict[tuple[str, ...], Route] = {}
    for route in routes:
        way = (route.name, *route.servers, *route.wake_servers)
        known = ways.get(way, replace(route, served_names=[], adapters=[]))
        names, adapters = [*known.served_names, *route.served_names], [*known.adapters, *route.adapters]
        ways[way] = replace(known, served_names=names, adapters=adapters)
    return list(ways.values())
