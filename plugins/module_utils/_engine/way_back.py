"""Earlier releases: which to return to, and whether they could still start."""

from __future__ import annotations

import time
from collections.abc import Iterable

from .._copies import read_kept, write_kept
from .._errors import SparkedgeError
from .._files import as_document, read_document
from .._image.images import find_image
from .._model.planned import port_pair
from .._paths import STATE
from .._weights.presence import is_whole
from .release import Release, by_name, engine_of
from .state import State, Target

PROBATION_FILE = STATE / "probation.json"
PROBATION_SECONDS = 3600


def rollback_target(state: State, model: str) -> Target:
    """This host's deployment with that model's earlier release."""
    if not (earlier := state.earlier().get(model)):
        raise SparkedgeError(f"{model} has no earlier release to return to.")
    releases = [earlier if name == model else one.id for name, one in by_name(state.current).items()]
    _refuse_shared_ports(by_name(releases).values())
    left = [release_id for release_id in state.current if release_id not in releases]
    rejected = [release_id for release_id in dict.fromkeys([*state.rejected, *left]) if release_id not in releases]
    return Target(releases, state.gapless, rejected)


def has_weights(release: Release) -> bool:
    return is_whole(release.entry, release.weights, release.snapshot)


def check_startable(releases: Iterable[Release]) -> None:
    for release in releases:
        lost = "its image" if not find_image(release.image.id) else "" if has_weights(release) else "its weights"
        if lost:
            raise SparkedgeError(
                f"{release.id} could not start, because this host no longer has {lost}. No engine was stopped. "
                "Run site.yml or rollback.yml, which fetch what is missing."
            )


def begin_probation(state: State, target: Target) -> None:
    """Note when each new release went live. One that a rollback brings back is not on probation."""
    is_rollback = bool(set(target.rejected) & set(state.current))
    old, new = (set(map(engine_of, releases)) for releases in (state.current, target.releases))
    began = {known: since for known, since in _probation().items() if known in new}
    began.update(dict.fromkeys(() if is_rollback else new - old, time.time()))
    write_kept(PROBATION_FILE, as_document({"began": began}))


def is_on_probation(release: Release) -> bool:
    return time.time() - _probation().get(engine_of(release.id), 0) < PROBATION_SECONDS


def _probation() -> dict[str, float]:
    return dict((read_kept(PROBATION_FILE, read_document) or {}).get("began", {}))


def _refuse_shared_ports(releases: Iterable[Release]) -> None:
    holders: dict[int, str] = {}
    for release in releases:
        for port in port_pair(release.port):
            if holders.setdefault(port, release.name) != release.name:
                raise SparkedgeError(
                    f"{holders[port]} and {release.name} would both have port {port}. "
                    "Put the earlier entry in the inventory and run site.yml, which finds it a port."
                )
