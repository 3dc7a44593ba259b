"""The role's variables, as people type them, checked and turned into settings."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import fields, replace
from functools import partial
from typing import Any

from ..._shared.coerce import as_bool, as_int, as_list, as_mapping, as_text, reject_unknown, suggest
from ..._shared.errors import SparkedgeError
from ..._shared.model.task import GENERATE, TASKS
from .clients import parse_clients, parse_key
from .network import is_address, own_names
from .settings import ACME, EXPAND, LOCAL, PROXY, SETTLED, SUPPLIED, Acme, Backend, Settings, Supplied

ROUTES = (*(route for task in TASKS.values() for route in task.routes), "/v1/audio/*", "/v1/models")
DIRECTORIES = {
    "production": "https://acme-v02.api.letsencrypt.org/directory",
    "staging": "https://acme-staging-v02.api.letsencrypt.org/directory",
}
SETTINGS = (
    *("domain", "extra_domains", "backends", "engine_key", "keep_backends", "clients", "certificate"),
    *("certificate_key", "acme_email", "acme_directory", "acme_ca_bundle", "dns_plugin", "dns_credentials"),
    *("listen_addresses", "http_port", "https_port", "extra_routes", "cors_origins", "max_body_mb", "timeout_seconds"),
    *("certbot_config", "worker_connections", "disable_stale_links", "take_over", "tls", "trusted_proxies"),
    *("server_directives", "http_directives", "replica_affinity", "usage", "metrics_dir", "replace_authority"),
    *("start_afresh", "allow_public_engines", "page"),
)
FROM_THE_RUN = (
    "other_engine_keys",
    "phase",
    "is_rollback",
    "deployment",
    "disabled_models",
    "makes_first_key",
)  # for a change across hosts
_LABEL = r"(?!-)[a-z0-9-]{1,63}(?<!-)"


def parse(values: Mapping[str, Any], awaited_models: Collection[str] = (), served_domain: str = "") -> Settings:
    """`values` has the role's variables without their prefix. Back ends and their key may be missing."""
    given = {name: value for name, value in values.items() if value not in (None, "")}

    def items(name: str, read: Callable[[object], str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(read, as_list(given.get(name), f"edge_nginx_{name}"))))

    def number(name: str, default: int, minimum: int, maximum: int | None = None) -> int:
        return as_int(given.get(name, default), f"edge_nginx_{name}", minimum, maximum)

    def flag(name: str, default: bool = False) -> bool:
        return as_bool(given.get(name, default), f"edge_nginx_{name}")

    mode, tls = _tls(given)
    addresses = items("listen_addresses", _address) or (("127.0.0.1",) if mode == PROXY else ())
    if "domain" not in given and mode != LOCAL:
        raise SparkedgeError(
            "Set edge_nginx_domain to the public name, such as inference.example.com. "
            "On a network with none, set edge_nginx_tls: local."
        )
    first_names = [given["domain"]] if "domain" in given else own_names(addresses, served_domain)
    phase, is_rollback = given.get("phase", SETTLED), flag("is_rollback")
    backends = parse_backends(as_list(given.get("backends"), "edge_nginx_backends"))
    for idle in (backend for backend in backends if not backend.servers and phase != EXPAND):
        if not keeps_backends(given):
            raise SparkedgeError(f"The back end '{idle.name}' needs servers, such as [192.168.0.50:8000].")

    def may_be_unserved(model: str) -> bool:
        return phase != SETTLED or is_rollback or model in (*awaited_models, *given.get("disabled_models", ()))

    settings = Settings(
        names=tuple(dict.fromkeys([*map(_domain, first_names), *items("extra_domains", _domain)])),
        backends=backends,
        engine_key=parse_key(given.get("engine_key"), "edge_nginx_engine_key"),
        other_engine_keys=items("other_engine_keys", partial(parse_key, name="An engine key")),
        keeps_backends=keeps_backends(given),
        keeps_clients=keeps_clients(given),
        makes_first_key=flag("makes_first_key"),
        start_afresh=flag("start_afresh"),
        phase=phase,
        is_rollback=is_rollback,
        deployment=given.get("deployment", ""),
        named_clients=parse_clients(given.get("clients"), backends, flag("usage", True), may_be_unserved),
        tls_mode=mode,
        tls=tls,
        listen_addresses=addresses,
        http_port=number("http_port", 80, 1 if mode == PROXY else 0, 65535),
        https_port=number("https_port", 443, 1, 65535),
        trusted_proxies=items("trusted_proxies", _network),
        routes=tuple(dict.fromkeys([*ROUTES, *items("extra_routes", _route)])),
        cors_origins=items("cors_origins", _origin),
        max_body_mb=number("max_body_mb", 64, 1),
        timeout_seconds=number("timeout_seconds", 3600, 1),
        server_directives=_text(given, "server_directives"),
        http_directives=_text(given, "http_directives"),
        replica_affinity=flag("replica_affinity"),
        usage=flag("usage", True),
        page=flag("page", True) and "page_files" in given,
        page_files=given.get("page_files", {}),
        metrics_dir=_matching("(/.*)?", _text(given, "metrics_dir"), "edge_nginx_metrics_dir must be an absolute path"),
        allow_public_engines=flag("allow_public_engines"),
        disabled_models=tuple(sorted(set(given.get("disabled_models", ())))),
        worker_connections=number("worker_connections", 0, 0, 250_000),
        disable_stale_links=flag("disable_stale_links"),
        take_over=flag("take_over"),
        replace_authority=_text(given, "replace_authority"),
        router=given.get("router", ""),
    )
    if settings.http_port == settings.https_port:
        raise SparkedgeError("edge_nginx_http_port and edge_nginx_https_port must differ.")
    if isinstance(tls, Acme) and any(map(is_address, settings.names)):
        raise SparkedgeError("A public certificate needs a host name. For an IP address, set edge_nginx_tls: local.")
    if isinstance(tls, Acme) and not settings.http_port and not tls.dns_plugin:
        raise SparkedgeError(
            "HTTP-01 needs edge_nginx_http_port. Or set edge_nginx_dns_plugin or edge_nginx_certificate."
        )
    if mode == PROXY and not all(ipaddress.ip_address(address).is_loopback for address in addresses):
        raise SparkedgeError(
            "edge_nginx_tls: proxy has no encryption, so edge_nginx_listen_addresses must be loopback."
        )
    return settings


def parse_backends(entries: Iterable[object]) -> tuple[Backend, ...]:
    given = list(map(_backend, entries))
    # During a change, some of a model's names may go another way than its own name does.
    backends = tuple(
        one
        if any(one.name in other.served_names for other in given if other is not one and other.name == one.name)
        else replace(one, served_names=tuple(dict.fromkeys([one.name, *one.served_names])))
        for one in given
    )
    names = [name for backend in backends for name in backend.public_names]
    if twin := next((name for name in names if names.count(name) > 1), None):
        raise SparkedgeError(f"Two models are served as '{twin}'. Rename one.")
    return backends


def unknown_keys(values: Iterable[str], where: str, secret: bool) -> Iterable[str]:
    """Warnings. Among secrets, a key is shown only if it is plainly a setting's name, misspelt."""
    for number, key in enumerate(values, 1):
        if key not in (*SETTINGS, *FROM_THE_RUN):
            advice = suggest(key, SETTINGS)
            shown = f"'{key}'" if not secret or (advice and re.fullmatch(r"[a-z_]+", key)) else f"(number {number})"
            yield f"{where} has an unknown key {shown}, which is ignored.{advice}"


def keeps_backends(values: Mapping[str, Any]) -> bool:
    return as_bool(values.get("keep_backends") or False, "edge_nginx_keep_backends")


def keeps_clients(values: Mapping[str, Any]) -> bool:
    """Only a list is an order, and an empty one too. A variable that is missing, misspelt or blank is none."""
    return values.get("clients") is None or not str(values["clients"]).strip()


def _matching(pattern: str, text: str, rule: str) -> str:
    if not re.fullmatch(pattern, text, re.ASCII):
        raise SparkedgeError(f"{rule}, not {text!r}.")
    return text


def _domain(value: object) -> str:
    typed = as_text(value, "edge_nginx_domain")
    name = re.sub(r"^https?://|(:443)?(/(v1/?)?)?$", "", typed.lower()).rstrip(".")
    if is_address(address := name.strip("[]")) and "%" not in address:
        return str(ipaddress.ip_address(address))
    if not re.fullmatch(rf"(?=.{{1,253}}$)({_LABEL}\.)*(?!\d+$){_LABEL}", name):
        hint = "" if name.isascii() else " Write an international name in its xn-- form."
        raise SparkedgeError(f"A domain must be one host name, such as inference.example.com, not {typed!r}.{hint}")
    return name


def _address(value: object) -> str:
    try:
        return str(ipaddress.ip_address(as_text(value, "edge_nginx_listen_addresses").strip(" []")))
    except ValueError:
        raise SparkedgeError(f"edge_nginx_listen_addresses takes IP addresses with no port, not {value!r}.") from None


def _network(value: object) -> str:
    try:
        return str(ipaddress.ip_network(as_text(value, "edge_nginx_trusted_proxies").strip("[]"), strict=False))
    except ValueError:
        raise SparkedgeError(f"edge_nginx_trusted_proxies takes IP addresses and networks, not {value!r}.") from None


def _route(value: object) -> str:
    route = "/" + as_text(value, "edge_nginx_extra_routes").strip("/")
    return _matching(r"(/(\*|[\w-][\w.-]*))+", route, "A route must be a path such as /tokenize or /v1/files/*")


def _origin(value: object) -> str:
    origin = as_text(value, "edge_nginx_cors_origins").lower().rstrip("/")
    return _matching(
        r"\*|[a-z][\w+.-]*://[\w.:\[\]-]+", origin, "A CORS origin must be * or like https://app.example.com"
    )


def _backend(value: object) -> Backend:
    entry = as_mapping(value, "Each of edge_nginx_backends")
    reject_unknown(entry, [field.name for field in fields(Backend)], "An entry of edge_nginx_backends")
    name = _matching(
        r"[\w./:-]+", as_text(entry.get("name"), "A back end's name"), "A back end's name must be one word"
    )
    served = [as_text(alias, "A served name") for alias in as_list(entry.get("served_names"), "served_names")]
    servers = tuple(dict.fromkeys(map(_server, as_list(entry.get("servers"), "servers"))))
    task = as_text(entry.get("task") or GENERATE.name, "A back end's task")
    _matching("|".join(TASKS), task, f"A task must be {' or '.join(TASKS)}")
    takes_any_name = as_bool(entry.get("takes_any_name") or False, "A back end's takes_any_name")
    length = as_int(entry["max_model_len"], "A back end's max_model_len", 1) if entry.get("max_model_len") else None
    waking = tuple(map(_server, as_list(entry.get("wake_servers"), "wake_servers")))
    adapters = tuple(as_text(adapter, "An adapter's name") for adapter in as_list(entry.get("adapters"), "adapters"))
    ignores = as_bool(entry.get("ignores_priority") or False, "A back end's ignores_priority")
    return Backend(name, tuple(dict.fromkeys(served)), task, servers, takes_any_name, length, adapters, waking, ignores)


def _server(value: object) -> tuple[str, int]:
    text = re.sub(r"^http://|/(v1/?)?$", "", as_text(value, "A back end's server").lower())
    _matching(r"(\[[\da-f:.]+\]|[\w.-]+):\d+", text, "A server must be host:port, such as 192.168.0.50:8000")
    host, _, port = text.rpartition(":")
    return host.strip("[]"), as_int(port, "A server's port", 1, 65535)


def _text(given: Mapping[str, Any], name: str) -> str:
    """No message shows it, as it may be a secret."""
    if isinstance(given.get(name), (Mapping, list)) and given[name]:
        raise SparkedgeError(f"edge_nginx_{name} must be text. Put it in quotes, or after a | for several lines.")
    return as_text(given.get(name) or "", f"edge_nginx_{name}").replace("\r\n", "\n")


def _tls(given: Mapping[str, Any]) -> tuple[str, Acme | Supplied | None]:
    text = partial(_text, given)

    def pem_or_path(name: str) -> str:
        if "-----BEGIN " not in text(name) and not re.fullmatch(r"/[^$\n]+", text(name)):
            raise SparkedgeError(f"edge_nginx_{name} must be PEM text, or an absolute path on the edge with no $.")
        return text(name)

    typed = as_text(given.get("tls", ACME), "edge_nginx_tls").lower()
    mode = _matching(f"{ACME}|{LOCAL}|{PROXY}", typed, "edge_nginx_tls must be acme, local or proxy")
    plugin = re.sub(r"^(python3-)?(certbot-)?(dns-)?", "", text("dns_plugin").lower())
    is_supplied = bool(text("certificate") or text("certificate_key"))
    if is_supplied and (plugin or mode != ACME):
        other = "edge_nginx_dns_plugin" if plugin else f"edge_nginx_tls: {mode}"
        raise SparkedgeError(f"Set edge_nginx_certificate or {other}, not both.")
    if is_supplied:
        return SUPPLIED, Supplied(pem_or_path("certificate"), pem_or_path("certificate_key"))
    if mode != ACME:
        return mode, None
    directory = DIRECTORIES.get(text("acme_directory").lower() or "production", text("acme_directory"))
    return ACME, Acme(
        _matching(r"https://\S+", directory, "edge_nginx_acme_directory must be production, staging or an https URL"),
        _matching(r"([^@\s]+@[^@\s]+)?", text("acme_email"), "edge_nginx_acme_email must be an e-mail address"),
        text("acme_ca_bundle") and pem_or_path("acme_ca_bundle"),
        _matching(r"[a-z0-9-]*", plugin, "edge_nginx_dns_plugin must be a name such as cloudflare or rfc2136"),
        text("dns_credentials"),
        text("certbot_config"),
    )
