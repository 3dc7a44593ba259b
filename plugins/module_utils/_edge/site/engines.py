"""How a routed request reaches an engine: with whichever key that has, and after waking it if it is asleep."""

from __future__ import annotations

from collections.abc import Iterable

from ..._shared.model.task import REALTIME
from ..._shared.model.waking import ENGINE_LOCATION, INSIST_HEADER, MODEL_HEADER, PEEK_HEADER
from .error_pages import refuse_with
from .settings import Settings
from .syntax import block, lookup, quoted

UNAVAILABLE, WAKE, INSIST, AGAIN = "/.sparkedge/503", "@sparkedge_wake", "@sparkedge_insist", "@sparkedge_again"
# A request that an engine has had is never sent again.
_UNLESS_SENT = block(r'if ($upstream_connect_time ~ "\d$")', refuse_with("$sparkedge_loss"))


def key_variables(settings: Settings) -> Iterable[str]:
    # `geo` is the one place where nginx takes a $ literally.
    yield block("geo $sparkedge_engine_key", f"default {quoted(settings.engine_key)};")
    for number, key in enumerate(settings.other_engine_keys):
        yield block(f"geo $sparkedge_other_key_{number}", f"default {quoted(key)};")
    if settings.other_engine_keys:
        last = lookup("$upstream_addr", "$sparkedge_last_engine", {"~([^ ]+)$": "$1"})
        yield last.replace("{\n", "{\n    volatile;\n", 1)


def connection_variables(settings: Settings) -> Iterable[str]:
    """Only one route is upgraded: past that point, the edge reads nothing more of a connection."""
    yield lookup('"$uri $http_upgrade"', "$sparkedge_upgrade", {f"~^{REALTIME} (?i:websocket)$": "websocket"})
    # A second attempt needs a new connection, which a draining engine refuses. So the first must need one too.
    otherwise = "close" if settings.other_engine_keys else ""
    yield lookup("$sparkedge_upgrade", "$sparkedge_connection", {"websocket": "upgrade"}, otherwise)


def key_headers(settings: Settings) -> Iterable[str]:
    changes = bool(settings.other_engine_keys)
    yield "proxy_set_header Upgrade $sparkedge_upgrade;"
    yield "proxy_set_header Connection $sparkedge_connection;"
    yield f'proxy_set_header Authorization "Bearer ${"sparkedge_tried_key" if changes else "sparkedge_engine_key"}";'


def engine_locations(settings: Settings) -> Iterable[str]:
    """While the key changes, an engine that answers 401 has done nothing, and gets the request with the next key."""
    attempts = [f"@sparkedge_key_{number}" for number in range(len(settings.other_engine_keys))]
    wakes = any(backend.wake_servers for backend in settings.backends)
    first = [
        "set $sparkedge_tried_key $sparkedge_engine_key;" if attempts else "",
        *(_on_error(WAKE if wakes else "/.sparkedge/$sparkedge_loss", *attempts[:1]) if attempts or wakes else ()),
        "proxy_pass http://$sparkedge_upstream$uri$is_args$args;",
    ]
    yield block(f"location {ENGINE_LOCATION}", *first)
    for number, (attempt, following) in enumerate(zip(attempts, [*attempts[1:], UNAVAILABLE])):
        yield block(
            f"location {attempt}",
            f"set $sparkedge_tried_key $sparkedge_other_key_{number};",
            *_on_error(AGAIN, following),
            "proxy_pass http://$sparkedge_last_engine$uri$is_args$args;",
        )
    if attempts:  # for an engine that closes between two attempts
        yield block(f"location {AGAIN}", _UNLESS_SENT, *first)
    if wakes:
        yield block(
            f"location {WAKE}",
            _UNLESS_SENT,
            block('if ($sparkedge_sleeper = "")', refuse_with("503")),
            *_ask_to_wake(settings, insists=False),
        )
        yield block(f"location {INSIST}", *_ask_to_wake(settings, insists=True))


def _ask_to_wake(settings: Settings, insists: bool) -> list[str]:
    """A Spark whose replica is in trouble answers 404, so that the next is asked. If all do, the edge insists."""
    peek = f"$http_{PEEK_HEADER.lower().replace('-', '_')}"
    return [
        "proxy_method GET;",
        "proxy_pass_request_headers off;",
        "proxy_pass_request_body off;",
        'proxy_set_header Content-Length "";',
        *wake_headers(settings, "$sparkedge_sleeper $sparkedge_name", peek, "1" if insists else ""),
        "proxy_next_upstream error timeout http_404 non_idempotent;",
        "proxy_intercept_errors on;",
        f"error_page 401 404 502 504 = {UNAVAILABLE if insists else INSIST};",
        "recursive_error_pages on;",
        "proxy_pass http://${sparkedge_upstream}_wake/;",
    ]


def wake_headers(settings: Settings, model: str, peek: str, insist: str) -> list[str]:
    others = "".join(f" $sparkedge_other_key_{number}" for number in range(len(settings.other_engine_keys)))
    return [
        f'proxy_set_header Authorization "Bearer $sparkedge_engine_key{others}";',
        f'proxy_set_header {MODEL_HEADER} "{model}";',
        f"proxy_set_header {PEEK_HEADER} {peek};",
        f'proxy_set_header {INSIST_HEADER} "{insist}";',
    ]


def _on_error(unreached: str, unauthorized: str = "") -> list[str]:
    other_key = [f"error_page 401 = {unauthorized};", "proxy_intercept_errors on;"] if unauthorized else []
    # A Spark that drops packets gives 504, as a silent engine does.
    return [*other_key, f"error_page 502 504 = {unreached};", "recursive_error_pages on;"]
