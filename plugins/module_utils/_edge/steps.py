"""What the role's steps do on an edge."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from .._shared.model.wire import Wire
from .clients import handover
from .clients.cards import cards
from .clients.survey import read_edge, survey
from .converge import converge
from .identity.identity import Identity
from .identity.inheritance import Peers
from .restore import restore
from .site.layout import Layout, Record
from .teardown import teardown
from .usage import usage

Mask = Callable[[Iterable[str]], object]


def serve(values: Wire, peers: Wire, keys_only: bool, only_checks: bool, check_mode: bool, mask: Mask) -> Wire:
    known = Peers(**{**peers, "identities": _unpacked(peers["identities"]), "backup": _unpacked(peers["backup"])})
    if values.get("needs_a_site") and not Record.live(Layout()):
        return {"summary": {}}
    if known.backup:
        return restore(Layout(), known, values["router"], check_mode)
    return converge(Layout(), values, check_mode or only_checks, keys_only, known, mask)


def retire(has_moved: bool, spared: Sequence[str], check_mode: bool) -> Wire:
    """One machine may stand in the inventory under its old name and its new one, so a generation may be `spared`."""
    folder = Layout().live_folder()
    return {} if folder and folder.name in spared else teardown(Layout(), False, check_mode, remove_keys=has_moved)


def identity() -> Wire:
    found = Identity.of(Layout())
    return {"identity": found.pack() if found else {}}


def sheets(names: Sequence[str]) -> Wire:
    return {"sheets": handover.sheets(Layout(), names)}


def team() -> Wire:
    return {"cards": {client.name: card for client, card in cards(Layout(), Record.live(Layout())).items()}}


def try_clients(values: Wire, mask: Mask) -> Wire:
    record, settings = read_edge(Layout(), values)
    mask(settings.keys_to_mask)
    return survey(Layout(), record, settings)


def count(first_day: object, last_day: object) -> Wire:
    return usage.count(Layout(), first_day, last_day)


def _unpacked(parcels: Iterable[Wire]) -> list[Identity]:
    return [Identity.unpack(parcel) for parcel in parcels if parcel]
