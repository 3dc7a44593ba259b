"""Who may send a request, and how many: the client keys and their limits, as nginx's directives."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from .settings import Client, Settings
from .syntax import block, exactly, lookup


def key_maps(clients: Sequence[Client]) -> Iterable[str]:
    # A plain entry would ignore letter case, and could not be longer than 46 characters.
    keys = {exactly(client.key): client.name for client in clients}
    bearers = {key.replace("^", "^(?i:bearer) +", 1): name for key, name in keys.items()}
    yield lookup("$http_authorization", "$sparkedge_bearer", bearers)
    yield lookup("$http_x_api_key", "$sparkedge_client", keys, default="$sparkedge_bearer")


def limit_zones(settings: Settings) -> Iterable[str]:
    rates, streams = _limits(settings)
    for rate in rates:
        names = {exactly(each.name): each.name for each in settings.clients if each.requests_per_minute == rate}
        yield lookup("$sparkedge_client", f"$sparkedge_rate_{rate}", names)
        yield f"limit_req_zone $sparkedge_rate_{rate} zone=sparkedge_rate_{rate}:256k rate={rate}r/m;"
    for count in streams:
        names = {exactly(each.name): each.name for each in settings.clients if each.max_streams == count}
        yield lookup("$sparkedge_client", f"$sparkedge_streams_{count}", names)
        yield f"limit_conn_zone $sparkedge_streams_{count} zone=sparkedge_streams_{count}:256k;"
    waits = {
        exactly(f"429 REJECTED {client.name}"): str(math.ceil(60 / client.requests_per_minute))
        for client in settings.clients
        if client.requests_per_minute
    }
    outcome = '"$status $limit_req_status $sparkedge_client"'
    yield lookup(outcome, "$sparkedge_retry_after", {**waits, "~^429": "1", "~^503": "10"})
    yield lookup("$status", "$sparkedge_challenge", {"~^401": "Bearer"})


def admit(settings: Settings) -> list[str]:
    """For every location that needs a key."""
    rates, streams = _limits(settings)
    return [
        # `if` runs before any of the body is read.
        block('if ($sparkedge_client = "")', "return 401;"),
        *(f"limit_req zone=sparkedge_rate_{rate}{f' burst={rate - 1} nodelay' if rate > 1 else ''};" for rate in rates),
        *(f"limit_conn sparkedge_streams_{count} {count};" for count in streams),
    ]


def _limits(settings: Settings) -> tuple[list[int], list[int]]:
    """The rates and the stream counts in use. nginx needs a zone for each, in which every client counts alone."""
    rates = {client.requests_per_minute for client in settings.clients}
    streams = {client.max_streams for client in settings.clients}
    return sorted(rates - {0}), sorted(streams - {0})
