"""What the edge is asked to serve. All of it is safe to write into nginx's configuration."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from .network import authority

# vLLM's scheduler takes the lowest number first.
PRIORITIES = {"high": -1, "normal": 0, "low": 1}
SHORT_KEY = 16
UNKNOWN_KEY = "-" * SHORT_KEY  # for the first look at a host, which comes before any engine exists
FIRST_CLIENT = "default"  # the one client of an edge for which none is listed
ACME, SUPPLIED, LOCAL, PROXY = "acme", "supplied", "local", "proxy"
# Where a change of the Sparks stands. The last two ask no model, since one may be down and about to be mended.
SETTLED, EXPAND, UNDO = "settled", "expand", "undo"


@dataclass(frozen=True)
class Backend:
    name: str
    served_names: tuple[str, ...]
    task: str
    servers: tuple[tuple[str, int], ...]
    takes_any_name: bool = False
    max_model_len: int | None = None
    adapters: tuple[str, ...] = ()
    wake_servers: tuple[tuple[str, int], ...] = ()
    ignores_priority: bool = False

    @property
    def models(self) -> tuple[str, ...]:
        """Those to which a key can be limited."""
        return self.name, *self.adapters

    @property
    def public_names(self) -> tuple[str, ...]:
        return *self.served_names, *self.adapters

    def to_wire(self) -> dict[str, object]:
        """As an entry of edge_nginx_backends."""
        servers = {key: [authority(*server) for server in vars(self)[key]] for key in ("servers", "wake_servers")}
        return {key: value for key, value in {**vars(self), **servers}.items() if value or key == "servers"}


@dataclass(frozen=True)
class Client:
    name: str
    key: str = field(repr=False)  # empty until the edge has made one
    requests_per_minute: int = 0
    max_streams: int = 0
    models: tuple[str, ...] = ()
    tokens_per_day: int = 0
    priority: str = "normal"
    expires: int = 0  # in seconds since 1970, or 0 for never
    is_key_made: bool = False
    former_models: tuple[str, ...] = ()  # those that the last change took out of its limit

    @classmethod
    def from_wire(cls, document: dict[str, Any]) -> Client:
        return cls(**_with_tuples(document))

    @property
    def card_name(self) -> str:
        return hashlib.sha256(f"card {self.name} {self.key}".encode()).hexdigest() + ".json"

    def may_use(self, backend: Backend) -> bool:
        return not self.models or bool(set(self.models) & set(backend.models))

    @property
    def has_expired(self) -> bool:
        return 0 < self.expires <= time.time()


@dataclass(frozen=True)
class Acme:
    directory: str
    email: str
    ca_bundle: str
    dns_plugin: str
    dns_credentials: str = field(repr=False)
    certbot_config: str = field(repr=False)


@dataclass(frozen=True)
class Supplied:
    """Each is PEM text, or a path on the edge."""

    chain: str
    key: str = field(repr=False)


@dataclass(frozen=True)
class Options:
    """The settings that the edge stores, for its timers and for runs that change only the keys."""

    names: tuple[str, ...]
    tls_mode: str
    engine_key: str = field(repr=False)
    other_engine_keys: tuple[str, ...] = field(repr=False)  # while the key changes
    named_clients: tuple[Client, ...]
    listen_addresses: tuple[str, ...]
    http_port: int
    https_port: int
    trusted_proxies: tuple[str, ...]
    routes: tuple[str, ...]
    cors_origins: tuple[str, ...]
    max_body_mb: int
    timeout_seconds: int
    server_directives: str
    http_directives: str
    replica_affinity: bool
    usage: bool
    page: bool
    metrics_dir: str
    allow_public_engines: bool
    disabled_models: tuple[str, ...]  # a key may name them, though nothing serves them

    @classmethod
    def from_wire(cls, document: dict[str, Any]) -> Options:
        clients = list(map(Client.from_wire, document["named_clients"]))
        later = {"other_engine_keys": (), "disabled_models": (), "allow_public_engines": True, "page": False}
        return cls(**_with_tuples({**later, **document, "named_clients": clients}))

    def to_wire(self) -> dict[str, object]:
        stored = {each.name: getattr(self, each.name) for each in fields(Options)}
        return {**stored, "named_clients": [asdict(client) for client in self.named_clients]}

    @property
    def domain(self) -> str:
        return self.names[0]

    @property
    def ports(self) -> list[int]:
        return [port for port in (self.http_port, self.tls_mode != PROXY and self.https_port) if port]

    @property
    def engine_keys(self) -> tuple[str, ...]:
        return self.engine_key, *self.other_engine_keys

    @property
    def all_clients(self) -> tuple[Client, ...]:
        return self.named_clients or tuple(Client(FIRST_CLIENT, key) for key in self.engine_keys)

    @property
    def clients(self) -> tuple[Client, ...]:
        """Those whose keys work now."""
        return tuple(client for client in self.all_clients if not client.has_expired)

    @property
    def keys_to_mask(self) -> list[str]:
        """Ansible blanks these out wherever they occur, so a short one would ruin every message."""
        return [key for key in (*self.engine_keys, *(each.key for each in self.named_clients)) if len(key) >= SHORT_KEY]

    @property
    def probe_token(self) -> str:
        """Marks the collection's own test requests, which are charged to nobody."""
        return hashlib.sha256(f"probe {self.engine_key}".encode()).hexdigest()

    def label(self, client: Client) -> str:
        """For messages. Never its name, where a key may have been typed."""
        number = self.all_clients.index(client) + 1
        return f"entry {number} of edge_nginx_clients" if self.named_clients else "the engine"


@dataclass(frozen=True)
class Settings(Options):
    backends: tuple[Backend, ...]
    router: str = field(repr=False)
    page_files: Mapping[str, str] = field(default_factory=dict, repr=False)
    tls: Acme | Supplied | None = None
    keeps_backends: bool = False
    keys_only: bool = False
    keeps_clients: bool = False  # edge_nginx_clients is not set
    makes_first_key: bool = False  # the engines' key was generated, so no client is meant to have it
    start_afresh: bool = False
    keyring: str = field(default="", repr=False)  # the generation's copy
    phase: str = SETTLED
    is_rollback: bool = False
    deployment: str = ""
    worker_connections: int = 0
    disable_stale_links: bool = False
    take_over: bool = False
    replace_authority: str = ""

    @property
    def models(self) -> set[str]:
        return {name for backend in self.backends for name in backend.models}

    @property
    def routed(self) -> bool:
        """Whether a request's body has to be read for its model, which takes njs."""
        has_limits = any(client.models for client in self.named_clients)
        checks_names = any(one.takes_any_name or one.adapters or one.wake_servers for one in self.backends)
        return len(self.backends) > 1 or has_limits or checks_names or bool(self.other_engine_keys)


def _with_tuples(document: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in document.items()}
