"""Who may send a request, and how many: the client keys and their limits, as nginx's directives."""

from __future__ import annotations

import math
from collections.abc import Iterable
from pathlib import Path

from ..._usage.totals import ACCOUNT_HEADER, PROBE_HEADER
from .error_pages import refuse_with
from .settings import PRIORITIES, Settings
from .syntax import block, exactly, lookup, quoted

# Bodies that may go to disk, by their most MB. A body of unknown length counts as the largest that is allowed.
UPLOAD_SIZES = {"small": 1, "medium": 10, "large": math.inf}
UPLOAD_PATTERNS = {r"~^\d{6} ": "small", r"~^\d{7} ": "medium", r"~^(\d{8}| \S|  P)": "large"}
# nginx divides a zone by pages, and ARM kernels may have pages of 64 KB.
ZONE_SIZE = "2048k"


def key_maps(settings: Settings) -> Iterable[str]:
    # A plain entry would ignore letter case, and could not be longer than 46 characters.
    keys = {exactly(client.key): client.name for client in settings.all_clients}
    bearers = {key.replace("^", "^(?i:bearer) +", 1): name for key, name in keys.items()}
    yield lookup("$http_authorization", "$sparkedge_bearer", bearers)
    yield lookup("$http_x_api_key", "$sparkedge_client", keys, default="$sparkedge_bearer")
    if settings.page:
        cards = {exactly(client.name): client.card_name for client in settings.all_clients}
        yield lookup("$sparkedge_client", "$sparkedge_card", cards)
    if settings.usage:
        header = f"$http_{PROBE_HEADER.lower().replace('-', '_')}"
        yield lookup(header, "$sparkedge_payer", {exactly(settings.probe_token): ""}, default="$sparkedge_client")


def client_maps(settings: Settings, model: str) -> Iterable[str]:
    """What follows from a key's expiry, priority and daily tokens. None of it takes a run or a reload to come about."""
    clients = settings.named_clients
    if expiring := [client for client in clients if client.expires]:
        patterns = [exactly(f"{each.name} ").removesuffix(r"\z") + _at_least(each.expires) for each in expiring]
        yield lookup('"$sparkedge_client $msec"', "$sparkedge_expired", dict.fromkeys(patterns, "1"))
    ranks = {exactly(each.name): str(PRIORITIES[each.priority]) for each in clients if PRIORITIES[each.priority]}
    yield lookup("$sparkedge_client", "$sparkedge_priority", ranks, default="0")
    if settings.usage:
        yield lookup("$sparkedge_payer", "$sparkedge_account", {"~.": f"{model} $sparkedge_payer"})
    if any(client.tokens_per_day for client in clients):
        # $date_gmt is like "Friday, 01-Jan-2027 09:30:00 GMT". nginx has no arithmetic.
        yield lookup("$date_gmt", "$sparkedge_day", {r"~ (\d\d)-": "$1"})
        waits = {f"~ {hour:02}:": str((24 - hour) * 3600) for hour in range(24)}
        yield lookup("$date_gmt", "$sparkedge_until_tomorrow", waits)


def flag_name(day_of_month: str, client: str) -> str:
    """nginx refuses a key while this file exists. With the day in its name, it lapses at midnight by itself."""
    return f"{day_of_month}-{client}"


def engine_headers(settings: Settings) -> Iterable[str]:
    """Each replaces a client's own header of that name. vLLM prefers the first to a `priority` in the body."""
    yield "proxy_set_header X-Vllm-Priority $sparkedge_priority;"
    yield f'proxy_set_header {ACCOUNT_HEADER} "{"$sparkedge_account" if settings.usage else ""}";'
    yield f'proxy_set_header {PROBE_HEADER} "";'


def limit_zones(settings: Settings) -> Iterable[str]:
    rates, streams = _limits(settings)
    for rate in rates:
        names = {exactly(each.name): each.name for each in settings.named_clients if each.requests_per_minute == rate}
        yield lookup("$sparkedge_client", f"$sparkedge_rate_{rate}", names)
        yield f"limit_req_zone $sparkedge_rate_{rate} zone=sparkedge_rate_{rate}:{ZONE_SIZE} rate={rate}r/m;"
    for count in streams:
        names = {exactly(each.name): each.name for each in settings.named_clients if each.max_streams == count}
        yield lookup("$sparkedge_client", f"$sparkedge_streams_{count}", names)
        yield f"limit_conn_zone $sparkedge_streams_{count} zone=sparkedge_streams_{count}:{ZONE_SIZE};"
    if _shares_disk(settings):
        yield lookup('"$content_length $http_transfer_encoding $request_method"', "$sparkedge_upload", UPLOAD_PATTERNS)
        for size in UPLOAD_SIZES:
            yield lookup("$sparkedge_upload", f"$sparkedge_upload_{size}", {size: "$sparkedge_client"})
            yield f"limit_conn_zone $sparkedge_upload_{size} zone=sparkedge_upload_{size}:{ZONE_SIZE};"
    waits = {
        exactly(f"429 REJECTED {client.name}"): str(math.ceil(60 / client.requests_per_minute))
        for client in settings.named_clients
        if client.requests_per_minute
    }
    outcome = '"$status $limit_req_status $sparkedge_client"'
    yield lookup(outcome, "$sparkedge_retry_after", {**waits, "~^429": "1", "~^503": "10"})
    yield lookup("$upstream_http_retry_after", "$sparkedge_own_retry_after", {"~.": ""}, "$sparkedge_retry_after")
    yield lookup("$status", "$sparkedge_challenge", {"~^401": "Bearer"})
    # The engine had the request, and then died, failed or fell silent. The same request may do that to the next one.
    failed = r"~^50\d .*\b(500 / |50[24] / (.* )?[1-9]\d*$)"
    yield lookup('"$status $upstream_status / $upstream_bytes_sent"', "$sparkedge_should_retry", {failed: "false"})


def require_key(settings: Settings) -> Iterable[str]:
    # `if` runs before any of the body is read.
    yield block('if ($sparkedge_client = "")', "return 401;")
    if any(client.expires for client in settings.named_clients):
        yield block("if ($sparkedge_expired)", refuse_with("expired"))


def admit(settings: Settings, spent_keys: Path, free_upload_mb: int) -> Iterable[str]:
    """For every location that leads to an engine."""
    yield from require_key(settings)
    if any(client.tokens_per_day for client in settings.named_clients):
        advice = "set $sparkedge_retry_after $sparkedge_until_tomorrow;", "set $sparkedge_should_retry false;"
        flag = spent_keys / flag_name("$sparkedge_day", "$sparkedge_payer")
        yield "open_file_cache off;"
        yield block(f"if (-f {quoted(flag)})", *advice, refuse_with("spent"))
    rates, streams = _limits(settings)
    for rate in rates:
        yield f"limit_req zone=sparkedge_rate_{rate}{f' burst={rate - 1} nodelay' if rate > 1 else ''};"
    for count in streams:
        yield f"limit_conn sparkedge_streams_{count} {count};"
    for size, most_mb in UPLOAD_SIZES.items() if _shares_disk(settings) else ():
        # All sizes together, one key's bodies take at most half of the free space.
        at_once = int(free_upload_mb / 2 / len(UPLOAD_SIZES) / min(most_mb, settings.max_body_mb))
        yield f"limit_conn sparkedge_upload_{size} {min(max(at_once, 1), 65535)};"


def _shares_disk(settings: Settings) -> bool:
    return len(settings.named_clients) > 1


def _at_least(seconds: int) -> str:
    """A pattern for $msec from this time on: it has the same digits, or the same up to one that is higher."""
    digits = f"{seconds:010}"
    higher = [f"{digits[:at]}[{int(digit) + 1}-9]" for at, digit in enumerate(digits) if digit != "9"]
    return rf"(?=\d{{10}}\.)({'|'.join([digits, *higher])})"


def _limits(settings: Settings) -> tuple[list[int], list[int]]:
    """The rates and the stream counts in use. nginx needs a zone for each, in which every client counts alone."""
    rates = {client.requests_per_minute for client in settings.named_clients}
    streams = {client.max_streams for client in settings.named_clients}
    return sorted(rates - {0}), sorted(streams - {0})
