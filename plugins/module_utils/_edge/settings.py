"""What the edge is asked to serve. All of it is safe to write into nginx's configuration."""

from __future__ import annotations

from dataclasses import dataclass, field

from .network import authority


@dataclass(frozen=True)
class Backend:
    name: str
    served_names: tuple[str, ...]
    task: str
    servers: tuple[tuple[str, int], ...]

    def to_wire(self) -> dict[str, object]:
        """As an entry of edge_nginx_backends."""
        return {**vars(self), "servers": [authority(*server) for server in self.servers]}


@dataclass(frozen=True)
class Client:
    name: str
    key: str = field(repr=False)
    requests_per_minute: int = 0
    max_streams: int = 0
    models: tuple[str, ...] = ()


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
class Settings:
    names: tuple[str, ...]
    backends: tuple[Backend, ...]
    engine_key: str = field(repr=False)
    keeps_backends: bool
    named_clients: tuple[Client, ...]
    tls: Acme | Supplied
    listen_addresses: tuple[str, ...]
    http_port: int
    https_port: int
    routes: tuple[str, ...]
    cors_origins: tuple[str, ...]
    max_body_mb: int
    timeout_seconds: int
    worker_connections: int
    disable_stale_links: bool
    take_over: bool
    router: str = field(repr=False)

    @property
    def domain(self) -> str:
        return self.names[0]

    @property
    def ports(self) -> list[int]:
        return [port for port in (self.http_port, self.https_port) if port]

    @property
    def clients(self) -> tuple[Client, ...]:
        return self.named_clients or (Client("default", self.engine_key),)

    def label(self, client: Client) -> str:
        """For messages. Never its name, where a key may have been typed."""
        return f"entry {self.clients.index(client) + 1} of edge_nginx_clients" if self.named_clients else "the engine"

    @property
    def routed(self) -> bool:
        """Whether a request's body has to be read for its model, which takes njs."""
        return len(self.backends) > 1 or any(client.models for client in self.clients)
