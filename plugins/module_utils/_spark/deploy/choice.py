"""What a Spark is to run: the inventory's entries, or in a rollback those of stored releases."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..._shared.model.entry import Entry
from ..._shared.model.fleet import Deployment
from ..agent.release import Release, by_name, load_release
from ..agent.state import State
from .borrowing import lost_by, own_or_borrowed
from .rejections import skip_rejected


@dataclass(frozen=True)
class Choice:
    entries: list[Entry]
    pinned: Mapping[str, Release]  # by model, the release whose commit and image stay if its entry allows
    rejected: list[Release]
    ports: Mapping[str, int | None]  # those that are asked for
    updates: Collection[str] = ()  # the models that let go of their pins
    warnings: list[str] = field(default_factory=list)


def from_inventory(asked: Sequence[Entry], host: str, state: State, fleet: Deployment, update: bool) -> Choice:
    current, rejected = by_name(state.current), list(map(load_release, state.rejected))
    fingerprints = fleet.rejected | {release.entry.fingerprint for release in rejected}
    # A Spark that was rebuilt has no release to keep in place of a rejected entry.
    borrowed = {} if current or not fingerprints else lost_by(host, fleet, [entry.name for entry in asked])
    deployed = {name: release.entry for name, release in (current or borrowed).items()}
    if update:  # Only the commit or the image was rejected, and a newer one may be there.
        fingerprints -= {entry.fingerprint for entry in deployed.values()}
    entries, skipped = skip_rejected([entry for entry in asked if entry.runs_on(host)], deployed, fingerprints)
    # A disabled model keeps the release that it has, whatever else its entry says. If it has none, it gets none.
    entries = [
        entry if entry.enabled else replace(deployed[entry.name], enabled=False)
        for entry in entries
        if entry.enabled or entry.name in current
    ]
    return Choice(
        entries,
        pinned=current or borrowed,
        rejected=[one for one in rejected if one.entry.fingerprint in {entry.fingerprint for entry in asked}],
        ports={entry.name: entry.port for entry in entries},
        updates=[entry.name for entry in entries if update and entry.enabled and entry.name not in skipped],
        warnings=[f"{name} was rolled back from, so its entry is skipped until you change it." for name in skipped],
    )


def from_releases(release_ids: Sequence[str], state: State, fleet: Deployment, one_model: bool) -> Choice:
    current, found = by_name(state.current), [own_or_borrowed(one, fleet) for one in release_ids]
    earlier = {one.name: one for one in found if one.id or one.entry.enabled}  # Nothing is fetched for a disabled one.
    returning = {
        name: replace(release, entry=_serving_as(current[name].entry, release.entry)) if one_model else release
        for name, release in earlier.items()
    }
    identities = {release.identity for release in returning.values()}
    left = [*map(load_release, state.rejected), *current.values()]
    holders = {release.port: name for name, release in current.items() if name in earlier}
    return Choice(
        [release.entry for release in returning.values()],
        pinned=earlier,
        rejected=[release for release in left if release.identity not in identities],
        # Each gets the port that it had, unless a model that stays has that now.
        ports={name: one.port if holders.get(one.port, name) == name else None for name, one in earlier.items()},
    )


def _serving_as(today: Entry, earlier: Entry) -> Entry:
    """A model that returns alone keeps its aliases, since its earlier ones may be another model's by now."""
    names = [earlier.repo if name == today.repo else name for name in today.served_names]
    return replace(earlier, **{**today.service, "served_names": list(filter(None, dict.fromkeys(names)))})
