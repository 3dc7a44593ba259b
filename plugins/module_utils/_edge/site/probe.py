"""Real requests to the site, from the edge itself."""

from __future__ import annotations

import http.client
import socket
import ssl
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

from ..._shared.errors import SparkedgeError
from ..._shared.http import Endpoint, NoAnswer, Reply
from ..._shared.model.task import TASKS
from ..._shared.model.waking import PEEK_HEADER
from ..._usage.totals import PROBE_HEADER
from .certificates import leaf, pem
from .layout import Record
from .network import authority, resolve
from .render import GENERATION_PATH
from .settings import Backend, Options, Settings

# An engine that has just come back is still marked as failed for a moment.
SETTLE_SECONDS = 6
NAMES_AT_ONCE = 8


class _Connection(http.client.HTTPConnection):
    """Trusts one certificate, ours, and no authority: a staging or private one is proved like any other."""

    def __init__(self, site: Site) -> None:
        self.default_port = 443 if site.certificate else 80
        super().__init__(urlsplit(site.url).netloc)
        self.site = site

    def connect(self) -> None:
        self.sock = socket.create_connection((self.site.address, self.site.port), timeout=3)
        self.sock.settimeout(self.site.timeout)
        if self.site.certificate:
            self.sock = _handshake(self.sock, self.host)
            if self.sock.getpeercert(binary_form=True) != leaf(pem(self.site.certificate)):
                raise OSError(f"the certificate on the wire is not {self.site.certificate}")


@dataclass(frozen=True)
class Site(Endpoint):
    address: str = ""
    port: int = 0
    certificate: str = ""
    probe_token: str = field(default="", repr=False)

    @classmethod
    def of(cls, record: Record, address: str = "", key: str = "", timeout: float = 15) -> Site:
        return cls(
            record.url,
            key,
            timeout,
            # Behind a proxy the site speaks plain HTTP, which must not leave this host.
            address=address if address and not record.is_behind_proxy else record.address,
            port=record.port,
            certificate=record.certificate[0] if record.certificate else "",
            probe_token=record.options.probe_token if key and record.options and record.options.usage else "",
        )

    def request(self, path: str, body: Any = None, headers: Mapping[str, str] | None = None) -> Reply:
        mark = {PROBE_HEADER: self.probe_token} if self.probe_token else {}
        return super().request(path, body, {**mark, PEEK_HEADER: "1", **(headers or {})})

    def _connection(self) -> http.client.HTTPConnection:
        return _Connection(self)


def _handshake(connection: socket.socket, name: str) -> ssl.SSLSocket:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    return context.wrap_socket(connection, server_hostname=name)


def presented_certificate(record: Record) -> str:
    with _handshake(socket.create_connection((record.address, record.port), timeout=10), record.domain) as connection:
        return ssl.DER_cert_to_PEM_cert(connection.getpeercert(binary_form=True) or b"")


def engines(record: Record, backends: Iterable[Backend]) -> list[tuple[Backend, Endpoint]]:
    """Every port of these models, to be asked without nginx."""
    key = record.options.engine_key if record.options else ""
    return [
        (backend, Endpoint(f"http://{authority(record.pins[host], port)}", key, timeout=5))
        for backend in backends
        for host, port in backend.servers
    ]


def context_of(record: Record, backend: Backend) -> int | None:
    """As the edge was told, or else from an engine: an edge that routes between models answers /v1/models itself."""
    if backend.max_model_len:
        return backend.max_model_len
    for _, engine in engines(record, [each for each in record.backends if each.name == backend.name]):
        with suppress(SparkedgeError, LookupError, TypeError):
            return int(engine.expect("/v1/models").json()["data"][0]["max_model_len"])
    return None


def prove_generation(record: Record, address: str = "") -> None:
    reply = Site.of(record, address).request(GENERATION_PATH)
    if record.generation not in reply.text:
        raise SparkedgeError(f"{record.url} is answered by another site or an older configuration ({reply.status}).")


def is_on_the_wire(record: Record, address: str = "") -> bool:
    with suppress(SparkedgeError):
        prove_generation(record, address)
        return True
    return False


def is_healthy(record: Record) -> bool:
    with suppress(SparkedgeError):
        return Site.of(record).request("/health").status == HTTPStatus.OK
    return False


def prove_model(record: Record, settings: Options, backend: Backend, address: str = "", name: str = "") -> list[str]:
    """Get one token or one embedding, with the least limited key that may ask. Returns warnings."""
    name = name or backend.public_names[0]
    model = name if name in backend.adapters else backend.name
    allowed = [client for client in settings.clients if not client.models or model in client.models]
    if not allowed:
        return [f"No valid key in edge_nginx_clients may use {model}."]
    client = min(allowed, key=lambda each: (bool(each.requests_per_minute), bool(each.max_streams)))
    site = Site.of(record, address, client.key, timeout=120)
    deadline = time.monotonic() + SETTLE_SECONDS
    while (reply := _ask(site, backend, name)).status == HTTPStatus.SERVICE_UNAVAILABLE and time.monotonic() < deadline:
        time.sleep(1)
    if reply.status == HTTPStatus.TOO_MANY_REQUESTS:
        return [f"{backend.name} was not tried, because the key of {settings.label(client)} is at its limit."]
    if reply.status not in (HTTPStatus.OK, HTTPStatus.NO_CONTENT):  # the second from a model that is not woken for this
        servers = ", ".join(f"{host}:{port}" for host, port in backend.servers)
        advice: dict[int, str] = {
            HTTPStatus.UNAUTHORIZED: "The engine has another key than edge_nginx_engine_key.",
            HTTPStatus.SERVICE_UNAVAILABLE: f"The edge reaches no engine at {servers}: check it and its firewall.",
        }
        if settings.server_directives:
            advice[HTTPStatus.NOT_FOUND] = "If edge_nginx_server_directives denies addresses, allow the edge's own."
        cause = advice.get(reply.status, reply.text.strip()[:500])
        raise SparkedgeError(f"{record.url} answered {reply.status} for {name}. {cause}")
    return []


def _ask(site: Site, backend: Backend, name: str) -> Reply:
    task = TASKS[backend.task]
    reply = site.request(task.route, {**task.greeting(name), **({"max_tokens": 1} if task.generates else {})})
    if reply.status == HTTPStatus.BAD_REQUEST and task.generates:
        # A base model has no chat template.
        route, body = task.probe
        return site.request(route, {"model": name, **body})
    return reply


def public_address(record: Record) -> str:
    """Empty where the edge does not reach itself by it. Many routers do not loop back."""
    candidates = [record.address] if record.is_behind_proxy else resolve(record.domain)[:2]
    return next((address for address in candidates if is_on_the_wire(record, address)), "")


def unanswered_names(record: Record, options: Options) -> list[str]:
    """Ask every public name, a few at a time. A sentence for each that gives no answer."""
    public = public_address(record)

    def fault(backend: Backend, name: str) -> str:
        try:
            prove_model(record, options, backend, public, name)
        except SparkedgeError as error:
            return f"{name} does not serve. {error}"
        return ""

    with ThreadPoolExecutor(NAMES_AT_ONCE) as pool:
        asked = [pool.submit(fault, backend, name) for backend in record.backends for name in backend.public_names]
    return [found for each in asked if (found := each.result())]


def prove_endpoint(record: Record, settings: Settings) -> list[str]:
    """Ask every model through the public name."""
    public = public_address(record)
    detour = f"The edge does not reach itself as {record.domain}, so it was tried at {record.address}. Try it outside."
    warnings = [] if public else [detour]
    for backend in settings.backends:
        try:
            warnings += prove_model(record, settings, backend, public)
        except NoAnswer as error:
            raise SparkedgeError(f"{backend.name} gave no answer through the edge. {error}") from error
    return warnings
