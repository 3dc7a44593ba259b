"""The nginx configuration of one generation, as text. Nothing here looks at the host."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..._shared.model.task import TASKS
from .admission import ZONE_SIZE, admit, client_maps, engine_headers, key_maps, limit_zones
from .engines import connection_variables, engine_locations, key_headers, key_variables, wake_headers
from .error_pages import error_pages
from .layout import MARKER, OPTIONS_NAME
from .network import authority, bracketed, is_address
from .page import page_locations
from .settings import LOCAL, PROXY, Backend, Settings
from .syntax import block, exactly, lookup, quoted

KEY_FILES = ("clients.conf", "engine-key.conf")
# The user's own directives, each in a file so that a stray brace cannot reach into ours. They may hold a secret.
OWN_HTTP, OWN_SERVER = "own-http.conf", "own-server.conf"
SECRET_FILES = (*KEY_FILES, OWN_HTTP, OWN_SERVER, OPTIONS_NAME)
GENERATION_PATH = "/.well-known/sparkedge"
ACCESS_LOG = "sparkedge.access.log"
ERROR_LOG = "sparkedge.error.log"
LOG_LINE = (
    '{"time":"$time_iso8601","client":"$sparkedge_client","address":"$remote_addr","method":"$sparkedge_method",'
    '"path":"$sparkedge_path","model":"%s","status":$status,"first_byte_s":$sparkedge_first_byte,'
    '"duration_s":$request_time,"bytes_in":$request_length,"bytes_out":$body_bytes_sent,"engine":"$upstream_addr"}'
)


@dataclass(frozen=True)
class Placement:
    """How the site fits its host."""

    folder: Path
    logs: Path
    webroot: Path
    addresses: Mapping[int, Sequence[str]]
    certificate: Sequence[str] = ()
    # Sockets with no other site on them, where ours would otherwise answer to every name.
    unshared_sockets: Sequence[tuple[str, int]] = ()
    pins: Mapping[str, str] = field(default_factory=dict)
    longest_name: int = 46
    spent_keys: Path = Path()
    page: Path = Path()
    cards: Path = Path()
    free_upload_mb: int = 2**20


def entry(folder: Path) -> str:
    """The one file that nginx's own configuration includes. Replacing it switches a whole generation at once."""
    return _file(f"include {quoted(folder / name)};" for name in ("upstreams.conf", *KEY_FILES, "site.conf"))


def render(settings: Settings, place: Placement) -> dict[str, str]:
    servers = [_unknown_names_server(settings, place), _http_server(settings, place), _https_server(settings, place)]
    files = {
        "upstreams.conf": _file(_upstreams(settings, place.pins)),
        "clients.conf": _file(key_maps(settings)),
        "engine-key.conf": _file(key_variables(settings)),
        "site.conf": _file([*limit_zones(settings), *_variables(settings, place), *servers]),
    }
    own = {OWN_HTTP: settings.http_directives, OWN_SERVER: settings.server_directives}
    files.update({name: _file([text]) for name, text in own.items() if text})
    if settings.routed:
        models = [model for index, backend in enumerate(settings.backends) for model in _models(backend, index)]
        clients = [{"name": each.name, "models": each.models} for each in settings.named_clients if each.models]
        files["routes.js"] = f"export default {json.dumps({'models': models, 'clients': clients}, indent=2)};\n"
        files["router.js"] = settings.router
    return files


def upstream_names(settings: Settings) -> list[str]:
    return [*map(_upstream_name, range(len(settings.backends))), "sparkedge_health"]


def _models(backend: Backend, index: int) -> Iterable[dict[str, object]]:
    """For the router. An adapter is a model of its own there, so that a key can be limited to it."""
    way = {"upstream": _upstream_name(index), "max_model_len": backend.max_model_len}
    yield {"name": backend.name, "served_names": backend.served_names, "routes": TASKS[backend.task].routes, **way}
    for adapter in backend.adapters:
        yield {"name": adapter, "served_names": [adapter], "is_adapter": True, **way}


def _file(parts: Iterable[str]) -> str:
    return "\n".join([MARKER, *filter(None, parts)]) + "\n"


def _upstream_name(index: int) -> str:
    return f"sparkedge_model_{index + 1}" if index else "vllm_backend"


def _upstreams(settings: Settings, pins: Mapping[str, str]) -> Iterable[str]:
    def servers(backend: Backend, options: str = "fail_timeout=2s") -> list[str]:
        lines = [f"server {authority(pins.get(host, host), port)} {options};" for host, port in backend.servers]
        return lines or ["server 127.0.0.1:1 down;"]  # A model that is leaving has given its port to another.

    def waking(backend: Backend, options: str = "max_fails=0") -> list[str]:
        return [f"server {authority(pins.get(host, host), port)} {options};" for host, port in backend.wake_servers]

    for index, backend in enumerate(settings.backends):
        yield block(
            f"upstream {_upstream_name(index)}",
            f"# {backend.name}",
            f"zone sparkedge_model_{index + 1} {ZONE_SIZE};",
            "" if settings.replica_affinity else "least_conn;",
            *servers(backend),
            # nginx forgives a server only when a request to it has ended, and gives 503 until then if no other is up.
            *servers(backend, "backup max_fails=0"),
            # After the servers, where nginx accepts it beside `backup`.
            'hash "$sparkedge_client $http_x_session_id" consistent;' if settings.replica_affinity else "",
            "keepalive 64;",
            # vLLM closes an idle connection after 5 s, and a POST that meets the close is lost.
            "keepalive_timeout 3s;",
            # A port that drains must run out of connections.
            "keepalive_time 5s;",
        )
        if backend.wake_servers:
            # The same Spark gets all who wait for a model, so that they share one start.
            yield block(f"upstream {_upstream_name(index)}_wake", "hash $sparkedge_sleeper;", *waking(backend))
    # Apart, so that a health check that times out cannot mark an engine as failed for real requests.
    first = settings.backends[0]
    yield block("upstream sparkedge_health", *servers(first), *waking(first, "backup max_fails=0"))


def _variables(settings: Settings, place: Placement) -> Iterable[str]:
    if settings.cors_origins:
        origins = {"~." if origin == "*" else exactly(origin): "$http_origin" for origin in settings.cors_origins}
        yield lookup("$http_origin", "$sparkedge_origin", origins)
    if settings.routed:
        yield "js_var $sparkedge_upstream;\njs_var $sparkedge_model;\njs_var $sparkedge_name;"
        if sleepers := {
            exactly(_upstream_name(at)): one.name for at, one in enumerate(settings.backends) if one.wake_servers
        }:
            yield lookup("$sparkedge_upstream", "$sparkedge_sleeper", sleepers)
        yield lookup("$upstream_status", "$sparkedge_loss", {"~504$": "504"}, "503")
        yield lookup("$content_length", "$sparkedge_reader", {"~^[0-9]{1,5}$": "@sparkedge_memory"}, "@sparkedge_file")
    # From the request line, since an error page changes $request_method and $uri. A query may hold a key: it is cut.
    yield lookup("$request", "$sparkedge_method", {"~^([A-Z]+) ": "$1"})
    yield lookup("$request", "$sparkedge_path", {"~^[A-Z]+ +([!->@-~]{1,200})": "$1"})
    yield lookup("$upstream_header_time", "$sparkedge_first_byte", {"~([0-9.]+)$": "$1"}, "null")
    model = "$sparkedge_model" if settings.routed else settings.backends[0].name
    yield f"log_format sparkedge escape=json '{LOG_LINE % model}';"
    yield from client_maps(settings, model)
    yield from connection_variables(settings)
    if settings.http_directives:
        yield f"include {quoted(place.folder / OWN_HTTP)};"


def _listen(settings: Settings, address: str, port: int) -> str:
    return f"listen {authority(address, port)}{' ssl' if port == settings.https_port else ''};"


def _unknown_names_server(settings: Settings, place: Placement) -> str:
    """Comes first and is no `default_server`, so it gives way to any site that is added later."""
    sockets = [each for each in place.unshared_sockets if place.certificate or each[1] == settings.http_port]
    listens = [_listen(settings, *each) for each in sockets]
    # A client that is given an IP address names nobody in its handshake, which therefore happens here.
    by_address = place.certificate and any(map(is_address, settings.names))
    tls = _tls(place) if by_address else ["ssl_protocols TLSv1.2 TLSv1.3;", "ssl_reject_handshake on;"]
    refusal = ["server_name sparkedge.invalid;", *tls, "access_log off;", "return 444;"]
    return block("server", *listens, *refusal) if listens else ""


def _tls(place: Placement) -> list[str]:
    return [
        f"ssl_certificate {quoted(place.certificate[0])};",
        f"ssl_certificate_key {quoted(place.certificate[1])};",
        "ssl_protocols TLSv1.2 TLSv1.3;",
        "ssl_ciphers ECDHE+AESGCM:ECDHE+CHACHA20;",
    ]


def _server(settings: Settings, place: Placement, port: int, *body: str) -> str:
    # A long name overflows the name hash, whose size is not ours to set. A pattern needs no room there.
    names = [
        name if len(name) <= place.longest_name else quoted(exactly(name)) for name in map(bracketed, settings.names)
    ]
    if settings.tls_mode == LOCAL and all((each, port) in place.unshared_sockets for each in place.addresses[port]):
        names.append(quoted(r"~^(localhost|127\.0\.0\.1|\[::1\])$"))  # where no other site could be meant
    chosen = "|".join(map(re.escape, settings.listen_addresses))
    shares_wildcard = chosen and not set(place.addresses[port]) <= set(settings.listen_addresses)
    return block(
        "server",
        *(_listen(settings, address, port) for address in place.addresses[port]),
        f"server_name {' '.join(names)};",
        block(f'if ($server_addr !~ "^({chosen})$")', "return 444;") if shares_wildcard else "",
        f"access_log {quoted(place.logs / ACCESS_LOG)} sparkedge;",
        f"error_log {quoted(place.logs / ERROR_LOG)};",
        *(f"set_real_ip_from {network};" for network in settings.trusted_proxies),
        "real_ip_header X-Forwarded-For;\nreal_ip_recursive on;" if settings.trusted_proxies else "",
        "server_tokens off;",
        "types { }",
        "default_type application/json;",
        "add_header Retry-After $sparkedge_own_retry_after always;",
        "add_header WWW-Authenticate $sparkedge_challenge always;",
        "add_header X-Should-Retry $sparkedge_should_retry always;",
        *body,
        block(f"location = {GENERATION_PATH}", "access_log off;", f"return 200 '\"{place.folder.name}\"';"),
        *error_pages(),
    )


def _http_server(settings: Settings, place: Placement) -> str:
    if not settings.http_port:
        return ""
    if settings.tls_mode == PROXY:
        return _server(settings, place, settings.http_port, *_api(settings, place))
    port = "" if settings.https_port == 443 else f":{settings.https_port}"
    return _server(
        settings,
        place,
        settings.http_port,
        block("location /.well-known/acme-challenge/", f"root {quoted(place.webroot)};", "log_not_found off;"),
        block("location /", f"return 301 https://$host{port}$request_uri;" if place.certificate else "return 503;"),
    )


def _https_server(settings: Settings, place: Placement) -> str:
    if not place.certificate:
        return ""
    return _server(settings, place, settings.https_port, *_tls(place), *_api(settings, place))


def _api(settings: Settings, place: Placement) -> list[str]:
    first = settings.backends[0]
    return [
        f"client_max_body_size {settings.max_body_mb}m;",
        "client_body_buffer_size 128k;",
        "limit_req_status 429;\nlimit_req_log_level info;\nlimit_conn_status 429;\nlimit_conn_log_level info;",
        *_proxying(settings),
        *engine_headers(settings),
        *_cors(settings),
        f"include {quoted(place.folder / OWN_SERVER)};" if settings.server_directives else "",
        *(page_locations(settings, place.page, place.cards) if settings.page else ()),
        *_routes(settings, place),
        block(
            "location = /health",
            "access_log off;",
            "client_max_body_size 1k;",
            "proxy_method GET;",
            "proxy_pass_request_headers off;",
            "proxy_pass_request_body off;",
            'proxy_set_header Content-Length "";',
            "proxy_set_header Host $host;",
            "proxy_read_timeout 2s;",
            "proxy_next_upstream error timeout http_503;",
            *(wake_headers(settings, first.name, peek="1", insist="1") if first.wake_servers else ()),
            "proxy_pass http://sparkedge_health/health;",
        ),
        block("location /", "return 404;"),
    ]


def _proxying(settings: Settings) -> list[str]:
    return [
        # Several of these are nginx's defaults, which the host may have changed for its other sites.
        "gzip off;",
        "proxy_buffering off;",
        "proxy_cache off;",
        "proxy_intercept_errors off;",
        "proxy_ignore_client_abort off;",
        "proxy_request_buffering on;",
        # Without `non_idempotent`, a POST moves on only if none of it was sent.
        "proxy_next_upstream error timeout;",
        "proxy_connect_timeout 2s;",
        f"proxy_send_timeout {settings.timeout_seconds}s;",
        f"proxy_read_timeout {settings.timeout_seconds}s;",
        "proxy_http_version 1.1;",
        *key_headers(settings),
        "proxy_set_header Host $host;",
        "proxy_set_header X-Real-IP $remote_addr;",
        "proxy_set_header X-Forwarded-For $remote_addr;",
        "proxy_set_header X-Forwarded-Proto $scheme;",
        'proxy_set_header X-Forwarded-Host "";',
        'proxy_set_header Forwarded "";',
        'proxy_set_header X-Api-Key "";',
        # vLLM would allow every origin.
        'proxy_set_header Origin "";',
    ]


def _cors(settings: Settings) -> list[str]:
    headers = {
        "Access-Control-Allow-Origin": "$sparkedge_origin",
        "Access-Control-Allow-Headers": "$http_access_control_request_headers",
        "Access-Control-Allow-Methods": "$http_access_control_request_method",
        "Access-Control-Expose-Headers": '"Retry-After, X-Should-Retry"',
        "Access-Control-Max-Age": "600",
        "Vary": "Origin",
    }
    return [f"add_header {name} {value} always;" for name, value in headers.items() if settings.cors_origins]


def _routes(settings: Settings, place: Placement) -> Iterable[str]:
    preflight = block("if ($request_method = OPTIONS)", "return 204;") if settings.cors_origins else ""
    admission = [preflight, *admit(settings, place.spent_keys, place.free_upload_mb)]
    # $uri is decoded, so it is safe to send on only because these patterns admit nothing that needs encoding.
    patterns = [route.replace(".", r"\.").replace("*", r"[\w-][\w.-]*") for route in settings.routes]
    allowed = "location ~ " + quoted(rf"^(?:{'|'.join(patterns)})\z")
    if not settings.routed:
        yield block(allowed, *admission, f"proxy_pass http://{_upstream_name(0)}$uri$is_args$args;")
        return
    yield f"js_import sparkedge from {quoted(place.folder / 'router.js')};"
    yield f"js_import sparkedge_routes from {quoted(place.folder / 'routes.js')};"
    yield block(r"location ~ ^/v1/models(/|\z)", *admission, "js_content sparkedge.models;")
    yield block(allowed, *admission, "try_files /.sparkedge-none $sparkedge_reader;")
    yield block("location @sparkedge_memory", "client_body_in_file_only off;", "js_content sparkedge.route;")
    # Otherwise nginx unlinks a large body's file at once, and njs cannot read it.
    yield block("location @sparkedge_file", "client_body_in_file_only clean;", "js_content sparkedge.route;")
    yield from engine_locations(settings)
