"""The role's variables, as people type them, checked and turned into settings."""

from __future__ import annotations

import ipaddress
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from .._coerce import as_bool, as_int, as_list, as_mapping, as_secret, as_text, reject_unknown, suggest
from .._errors import SparkedgeError
from .settings import Acme, Backend, Client, Settings, Supplied

ROUTES = (
    "/v1/chat/completions",
    "/v1/completions",
    "/v1/responses",
    "/v1/responses/*",
    "/v1/responses/*/cancel",
    "/v1/messages",
    "/v1/messages/count_tokens",
    "/v1/embeddings",
    "/v1/audio/*",
    "/v1/models",
)
DIRECTORIES = {
    "production": "https://acme-v02.api.letsencrypt.org/directory",
    "staging": "https://acme-staging-v02.api.letsencrypt.org/directory",
}
# nginx reads a word of at most 4,096 bytes, and an escaped character takes four.
LONGEST_KEY = 1000
_LABEL = r"(?!-)[a-z0-9-]{1,63}(?<!-)"


def parse(values: Mapping[str, Any]) -> Settings:
    """`values` has the role's variables without their prefix. Back ends and their key may be missing."""
    given = {name: value for name, value in values.items() if value not in (None, "")}

    def items(name: str) -> list[Any]:
        return as_list(given.get(name), f"edge_nginx_{name}")

    def number(name: str, default: int, minimum: int, maximum: int | None = None) -> int:
        return as_int(given.get(name, default), f"edge_nginx_{name}", minimum, maximum)

    if "domain" not in given:
        raise SparkedgeError("Set edge_nginx_domain to the public name, such as inference.example.com.")
    backends = tuple(map(_backend, items("backends")))
    _refuse_twins([name for backend in backends for name in backend.served_names], "Two models are served as")
    settings = Settings(
        names=tuple(dict.fromkeys(map(_domain, [given["domain"], *items("extra_domains")]))),
        backends=backends,
        engine_key=_key(given.get("engine_key"), "edge_nginx_engine_key"),
        keeps_backends=keeps_backends(given),
        named_clients=_clients(items("clients"), backends),
        tls=_tls(given),
        listen_addresses=tuple(dict.fromkeys(map(_address, items("listen_addresses")))),
        http_port=number("http_port", 80, 0, 65535),
        https_port=number("https_port", 443, 1, 65535),
        routes=tuple(dict.fromkeys([*ROUTES, *map(_route, items("extra_routes"))])),
        cors_origins=tuple(map(_origin, items("cors_origins"))),
        max_body_mb=number("max_body_mb", 64, 1),
        timeout_seconds=number("timeout_seconds", 3600, 1),
        worker_connections=number("worker_connections", 0, 0, 250_000),
        disable_stale_links=as_bool(given.get("disable_stale_links", False), "edge_nginx_disable_stale_links"),
        take_over=as_bool(given.get("take_over", False), "edge_nginx_take_over"),
        router=given.get("router", ""),
    )
    if settings.http_port == settings.https_port:
        raise SparkedgeError("edge_nginx_http_port and edge_nginx_https_port must differ.")
    if not settings.http_port and isinstance(settings.tls, Acme) and not settings.tls.dns_plugin:
        raise SparkedgeError(
            "HTTP-01 needs edge_nginx_http_port. Or set edge_nginx_dns_plugin or edge_nginx_certificate."
        )
    return settings


def keeps_backends(values: Mapping[str, Any]) -> bool:
    return as_bool(values.get("keep_backends") or False, "edge_nginx_keep_backends")


def _matching(pattern: str, text: str, rule: str) -> str:
    if not re.fullmatch(pattern, text, re.ASCII):
        raise SparkedgeError(f"{rule}, not {text!r}.")
    return text


def _refuse_twins(names: Iterable[str], complaint: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise SparkedgeError(f"{complaint} '{name}'. Rename one.")


def _domain(value: object) -> str:
    typed = as_text(value, "edge_nginx_domain")
    name = re.sub(r"^https?://|(:443)?(/(v1/?)?)?$", "", typed.lower()).rstrip(".")
    if not re.fullmatch(rf"(?=.{{1,253}}$)({_LABEL}\.)*(?!\d+$){_LABEL}", name):
        hint = "" if name.isascii() else " Write an international name in its xn-- form."
        raise SparkedgeError(f"A domain must be one host name, such as inference.example.com, not {typed!r}.{hint}")
    return name


def _address(value: object) -> str:
    try:
        return str(ipaddress.ip_address(str(value).strip(" []")))
    except ValueError:
        raise SparkedgeError(f"edge_nginx_listen_addresses takes IP addresses with no port, not {value!r}.") from None


def _route(value: object) -> str:
    route = "/" + as_text(value, "edge_nginx_extra_routes").strip("/")
    return _matching(r"(/(\*|[\w-][\w.-]*))+", route, "A route must be a path such as /tokenize or /v1/files/*")


def _origin(value: object) -> str:
    origin = as_text(value, "edge_nginx_cors_origins").lower().rstrip("/")
    return _matching(
        r"\*|[a-z][\w+.-]*://[\w.:\[\]-]+", origin, "A CORS origin must be * or like https://app.example.com"
    )


def _key(value: object, name: str) -> str:
    key = as_secret(value, name)
    if not key.isascii() or len(key) > LONGEST_KEY:
        raise SparkedgeError(f"{name} must be at most {LONGEST_KEY} ASCII characters, as it travels in an HTTP header.")
    return key


def _backend(value: object) -> Backend:
    entry = as_mapping(value, "Each of edge_nginx_backends")
    reject_unknown(entry, ("name", "served_names", "task", "servers"), "An entry of edge_nginx_backends")
    name = _matching(
        r"[\w./:-]+", as_text(entry.get("name"), "A back end's name"), "A back end's name must be one word"
    )
    served = [as_text(alias, "A served name") for alias in as_list(entry.get("served_names"), "served_names")]
    servers = tuple(dict.fromkeys(map(_server, as_list(entry.get("servers"), "servers"))))
    if not servers:
        raise SparkedgeError(f"The back end '{name}' needs servers, such as [192.168.0.50:8000].")
    task = _matching("generate|embed", str(entry.get("task") or "generate"), "A task must be generate or embed")
    return Backend(name, tuple(dict.fromkeys([name, *served])), task, servers)


def _server(value: object) -> tuple[str, int]:
    text = re.sub(r"^http://|/(v1/?)?$", "", as_text(value, "A back end's server").lower())
    _matching(r"(\[[\da-f:.]+\]|[\w.-]+):\d+", text, "A server must be host:port, such as 192.168.0.50:8000")
    host, _, port = text.rpartition(":")
    return host.strip("[]"), as_int(port, "A server's port", 1, 65535)


def _clients(values: list[Any], backends: tuple[Backend, ...]) -> tuple[Client, ...]:
    clients = tuple(_client(value, backends) for value in values)
    _refuse_twins([client.name for client in clients], "edge_nginx_clients has two clients named")
    owners: dict[str, Client] = {}
    for client in clients:
        if owners.setdefault(client.key, client) is not client:
            raise SparkedgeError(f"The clients '{owners[client.key].name}' and '{client.name}' have the same key.")
    return clients


def _client(value: object, backends: tuple[Backend, ...]) -> Client:
    entry = as_mapping(value, "Each of edge_nginx_clients")
    limits = ("requests_per_minute", "max_streams")
    reject_unknown(entry, ("name", "key", "models", *limits), "An entry of edge_nginx_clients")
    name = as_text(entry.get("name"), "A client's name")
    _matching(r"\w[\w .@+-]{0,63}", name, "A client's name takes up to 64 ASCII letters, digits, spaces and _.@+-")
    key = _key(entry.get("key"), f"The key of the client '{name}'")
    if not key:
        raise SparkedgeError(f"The client '{name}' has no key. Make one with: echo sk-$(openssl rand -hex 32)")
    per_minute, streams = (
        0 if entry.get(limit) in (None, "") else as_int(entry[limit], f"{limit} of '{name}'", 1, 65535)
        for limit in limits
    )
    known = {alias: backend.name for backend in backends for alias in backend.served_names}
    models = [str(model) for model in as_list(entry.get("models"), f"The models of '{name}'")]
    if entry.get("models") is not None and not models:
        raise SparkedgeError(f"The client '{name}' has an empty list of models. Leave it out to allow all.")
    for model in models:
        if known and model not in known:
            advice = suggest(model, known) or f" The models are: {', '.join(known)}."
            raise SparkedgeError(f"The client '{name}' is limited to '{model}', which is not served.{advice}")
    return Client(name, key, per_minute, streams, tuple(dict.fromkeys(known.get(model, model) for model in models)))


def _tls(given: Mapping[str, Any]) -> Acme | Supplied:
    def text(name: str) -> str:
        return str(given.get(name, "")).replace("\r\n", "\n").strip()

    def pem_or_path(name: str) -> str:
        if "-----BEGIN " not in text(name) and not re.fullmatch(r"/[^$\n]+", text(name)):
            raise SparkedgeError(f"edge_nginx_{name} must be PEM text, or an absolute path on the edge with no $.")
        return text(name)

    plugin = re.sub(r"^(python3-)?(certbot-)?(dns-)?", "", text("dns_plugin").lower())
    if text("certificate") or text("certificate_key"):
        if plugin:
            raise SparkedgeError("Set edge_nginx_certificate or edge_nginx_dns_plugin, not both.")
        return Supplied(pem_or_path("certificate"), pem_or_path("certificate_key"))
    directory = DIRECTORIES.get(text("acme_directory").lower() or "production", text("acme_directory"))
    return Acme(
        _matching(r"https://\S+", directory, "edge_nginx_acme_directory must be production, staging or an https URL"),
        _matching(r"[^@\s]+@[^@\s]+", text("acme_email"), "edge_nginx_acme_email must be an e-mail address"),
        text("acme_ca_bundle") and pem_or_path("acme_ca_bundle"),
        _matching(r"[a-z0-9-]*", plugin, "edge_nginx_dns_plugin must be a name such as cloudflare or rfc2136"),
        text("dns_credentials"),
        text("certbot_config"),
    )
