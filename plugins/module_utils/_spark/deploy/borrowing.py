"""A Spark that was rebuilt has lost its releases. The other Sparks' stand for them."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace

from ..._shared.errors import SparkedgeError
from ..._shared.model.fleet import Deployment
from ..agent.release import Release, find_release, model_of, parse_release


def own_or_borrowed(release_id: str, fleet: Deployment) -> Release:
    """Another Spark's has another ID where its port or its rank differs, but belongs to the same deployment."""
    if own := find_release(release_id):
        return own
    name = model_of(release_id)
    alike = [
        other
        for record in fleet.history.deployments
        if any(release_id in part for part in record.parts.values())
        for part in record.parts.values()
        for other in part
        if model_of(other) == name
    ]
    for found in _on_other_sparks([release_id, *alike], fleet):
        return found
    raise SparkedgeError(
        f"No Spark that answers has the release {release_id} any more. Nothing has changed. "
        f"Put {name}'s earlier entry in the inventory, and run site.yml."
    )


def lost_by(host: str, fleet: Deployment, asked: Collection[str]) -> dict[str, Release]:
    """What the others serve of this Spark's part in the deployment. A new Spark's part is what it is asked."""
    part = fleet.history.deployments[0].parts.get(host)
    names = asked if part is None else list(map(model_of, part))
    ids = [one.release for spark in fleet.sparks.values() for one in spark.models if one.enabled and one.name in names]
    return {one.name: one for one in _on_other_sparks(reversed(ids), fleet) if one.entry.runs_on(host)}


def _on_other_sparks(release_ids: Iterable[str], fleet: Deployment) -> Iterable[Release]:
    stored = {known: wire for spark in fleet.sparks.values() for known, wire in spark.releases.items()}
    # With no ID, none is taken for a release that this Spark could keep.
    return (replace(parse_release(stored[one]), id="") for one in release_ids if one in stored)
