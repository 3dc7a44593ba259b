"""A key that is limited to some models keeps those that a change took from it, for as long as it may need them."""

from __future__ import annotations

from dataclasses import replace

from .layout import Record
from .settings import EXPAND, SETTLED, Client, Settings


def awaited_models(live: Record | None) -> set[str]:
    """Those that a limit names and that a rollback, or a change that failed, has left unserved."""
    limits = (
        {model for client in live.options.named_clients for model in client.models} if live and live.options else set()
    )
    return limits - {name for backend in (live.backends if live else ()) for name in backend.public_names}


def with_former_models(settings: Settings, live: Record | None) -> Settings:
    if not (live and live.options):
        return settings
    before = {client.name: client for client in live.options.named_clients}
    clients = (
        _with_former(client, before[client.name], settings, live) if client.models and client.name in before else client
        for client in settings.named_clients
    )
    return replace(settings, named_clients=tuple(clients))


def _with_former(client: Client, before: Client, settings: Settings, live: Record) -> Client:
    served = settings.models
    listed = set(client.models)
    had = set(before.models or (name for backend in live.backends for name in backend.models))
    is_under_way = settings.phase != SETTLED or settings.is_rollback
    awaits_one = not listed <= served | set(settings.disabled_models)
    former = set(before.former_models)
    if settings.phase == EXPAND and settings.is_rollback:
        former |= had
    elif settings.phase == EXPAND:
        # What a limit merely drops must not stay for as long as an unrelated model is awaited.
        former = former if awaits_one and listed < had - former else had
    elif not is_under_way and listed != had - former:  # The limit itself has changed, and takes effect at once.
        former = had - served
    kept = tuple(sorted(former - listed))
    needs_them = is_under_way or awaits_one
    return replace(client, models=client.models + kept if needs_them else client.models, former_models=kept)
