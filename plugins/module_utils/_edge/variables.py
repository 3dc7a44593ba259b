"""The role's variables, as people type them, checked and turned into settings."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterable, Mapping
from typing import Any

from .._coerce import as_bool, as_int, as_list, as_mapping, as_secret, as_text, reject_unknown, suggest
from .._errors import SparkedgeError
from .._model.task import GENERATE, TASKS
from .settings import Acme, Backend, Client, Settings, Supplied

ROUTES = (*(route for task in TASKS.values() for route in task.routes), "/v1/audio/*", "/v1/models")
DIRECTORIES = {
    "production": "https://acme-v02.api.letsencrypt.org/directory",
    "staging": "https://acme-staging-v02.api.letsencrypt.org/directory",
}
SETTINGS = (
    *("domain", "extra_domains", "backends", "engine_key", "keep_backends", "clients", "certificate"),
    *("certificate_key", "acme_email", "acme_directory", "acme_ca_bundle", "dns_plugin", "dns_credentials"),
    *("listen_addresses", "http_port", "https_port", "extra_routes", "cors_origins", "max_body_mb", "timeout_seconds"),
    *("certbot_config", "worker_connections", "disable_stale_links", "take_over"),
)
HOW_TO_MAKE_A_KEY = "Make one with: echo sk-$(openssl rand -hex 32)"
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
    backends = parse_backends(items("backends"))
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


def parse_backends(entries: Iterable[object]) -> tuple[Backend, ...]:
    backends = tuple(map(_backend, entries))
    names = [name for backend in backends for name in backend.served_names]
    if twin := next((name for name in names if names.count(name) > 1), None):
        raise SparkedgeError(f"Two models are served as '{twin}'. Rename one.")
    return backends


def unknown_keys(values: Iterable[str], where: str, secret: bool) -> Iterable[str]:
    """Warnings. Among secrets, a key is shown only if it is plainly a setting's name, misspelt."""
    for number, key in enumerate(values, 1):
        if key not in SETTINGS:
            advice = suggest(key, SETTINGS)
            shown = f"'{key}'" if not secret or (advice and re.fullmatch(r"[a-z_]+", key)) else f"(number {number})"
            yield f"{where} has an unknown key {shown}, which is ignored.{advice}"


def keeps_backends(values: Mapping[str, Any]) -> bool:
    return as_bool(values.get("keep_backends") or False, "edge_nginx_keep_backends")


def _matching(pattern: str, text: str, rule: str) -> str:
    if not re.fullmatch(pattern, text, re.ASCII):
        raise SparkedgeError(f"{rule}, not {text!r}.")
    return text


def _domain(value: object) -> str:
    typed = as_text(value, "edge_nginx_domain")
    name = re.sub(r"^https?://|(:443)?(/(v1/?)?)?$", "", typed.lower()).rstrip(".")
    if not re.fullmatch(rf"(?=.{{1,253}}$)({_LABEL}\.)*(?!\d+$){_LABEL}", name):
        hint = "" if name.isascii() else " Write an international name in its xn-- form."
        raise SparkedgeError(f"A domain must be one host name, such as inference.example.com, not {typed!r}.{hint}")
    return name


def _address(value: object) -> str:
    try:
        return str(ipaddress.ip_address(as_text(value, "edge_nginx_listen_addresses").strip(" []")))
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
    task = as_text(entry.get("task") or GENERATE.name, "A back end's task")
    _matching("|".join(TASKS), task, f"A task must be {' or '.join(TASKS)}")
    return Backend(name, tuple(dict.fromkeys([name, *served])), task, servers)


def _server(value: object) -> tuple[str, int]:
    text = re.sub(r"^http://|/(v1/?)?$", "", as_text(value, "A back end's server").lower())
    _matching(r"(\[[\da-f:.]+\]|[\w.-]+):\d+", text, "A server must be host:port, such as 192.168.0.50:8000")
    host, _, port = text.rpartition(":")
    return host.strip("[]"), as_int(port, "A server's port", 1, 65535)


def _clients(values: list[Any], backends: tuple[Backend, ...]) -> tuple[Client, ...]:
    """A slip can put a key anywhere in an entry, so no message quotes any part of one."""
    clients: list[Client] = []
    for number, value in enumerate(values, 1):
        client = _client(value, f"entry {number} of edge_nginx_clients", backends)
        for earlier, other in enumerate(clients, 1):
            if shared := "name" if client.name == other.name else "key" if client.key == other.key else "":
                raise SparkedgeError(f"Entries {earlier} and {number} of edge_nginx_clients have the same {shared}.")
        clients.append(client)
    return tuple(clients)


def _client(value: object, where: str, backends: tuple[Backend, ...]) -> Client:
    entry = as_mapping(value, where.capitalize())
    fields = ("name", "key", "models", "requests_per_minute", "max_streams")

    def limit(field: str) -> int:
        try:
            return 0 if entry.get(field) in (None, "") else as_int(entry[field], field, 1, 65535)
        except SparkedgeError:
            raise SparkedgeError(f"{field} in {where} must be a whole number from 1 to 65535.") from None

    for unknown in (field for field in entry if field not in fields):
        advice = suggest(unknown, fields) or f" It takes {', '.join(fields)}, each followed by a colon and a space."
        raise SparkedgeError(f"There is an unknown field in {where}.{advice}")
    name = _word(entry.get("name"), f"The name in {where}")
    if not re.fullmatch(r"\w[\w .@+-]{0,63}", name, re.ASCII):
        raise SparkedgeError(f"The name in {where} takes 1 to 64 ASCII letters, digits, spaces and _.@+-")
    key = _key(entry.get("key"), f"The key in {where}")
    if not key:
        raise SparkedgeError(f"There is no key in {where}. {HOW_TO_MAKE_A_KEY}")
    known = {alias: backend.name for backend in backends for alias in backend.served_names}
    models = [_word(model, f"A model in {where}") for model in as_list(entry.get("models"), f"models in {where}")]
    if entry.get("models") is not None and not models:
        raise SparkedgeError(f"There is an empty list of models in {where}. Leave it out to allow all.")
    for model in (model for model in models if known and model not in known):
        advice = suggest(model, known) or f" The models are: {', '.join(known)}."
        raise SparkedgeError(f"A model in {where} is not served.{advice}")
    allowed = tuple(dict.fromkeys(known.get(model, model) for model in models))
    return Client(name, key, limit("requests_per_minute"), limit("max_streams"), allowed)


def _word(value: object, name: str) -> str:
    """Text from a secret's structure, where a whole number such as a staff number is text too."""
    return as_secret(str(value) if type(value) is int else value, name)


def _tls(given: Mapping[str, Any]) -> Acme | Supplied:
    def text(name: str) -> str:
        if isinstance(given.get(name), (Mapping, list)):
            raise SparkedgeError(f"edge_nginx_{name} must be text. Put it in quotes, or after a | for several lines.")
        return as_text(given.get(name) or "", f"edge_nginx_{name}").replace("\r\n", "\n")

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
