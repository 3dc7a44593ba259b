"""Earlier releases: which to return to, and whether they could still start."""

from __future__ import annotations

from collections.abc import Iterable

from ..._shared.errors import SparkedgeError
from ..._shared.model.planned import port_pair
from ..weights.presence import is_whole
from .host import Host
from .release import Release, engine_of, model_of
from .state import State, Target

PROBATION_SECONDS = 3600


def rollback_target(host: Host, state: State, model: str) -> Target:
    """This host's deployment with that model's earlier release."""
    if not (earlier := state.earlier().get(model)):
        raise SparkedgeError(f"{model} has no earlier release to return to.")
    releases = [earlier if model_of(one) == model else one for one in state.current]
    _refuse_shared_ports(map(host.release, releases))
    left = [release_id for release_id in state.current if release_id not in releases]
    rejected = [release_id for release_id in dict.fromkeys([*state.rejected, *left]) if release_id not in releases]
    return Target(releases, state.gapless, rejected)


def has_weights(release: Release) -> bool:
    return is_whole(release.entry, release.weights, release.snapshot)


def check_startable(host: Host, releases: Iterable[Release]) -> None:
    for release in releases:
        if lost := host.lacks(release):
            raise SparkedgeError(
                f"{release.id} could not start, because this host no longer has {lost}. No engine was stopped. "
                "Run site.yml or rollback.yml, which fetch what is missing."
            )


def begin_probation(host: Host, state: State, target: Target) -> None:
    """Note when each new release went live. One that a rollback brings back is not on probation."""
    is_rollback = bool(set(target.rejected) & set(state.current))
    old, new = (set(map(engine_of, releases)) for releases in (state.current, target.releases))
    began = {known: since for known, since in host.probation().items() if known in new}
    began.update(dict.fromkeys(() if is_rollback else new - old, host.clock.time()))
    host.save_probation(began)


def is_on_probation(host: Host, release: Release) -> bool:
    return host.clock.time() - host.probation().get(engine_of(release.id), 0) < PROBATION_SECONDS


def _refuse_shared_ports(releases: Iterable[Release]) -> None:
    holders: dict[int, str] = {}
    for release in releases:
        for port in port_pair(release.port):
            if holders.setdefault(port, release.name) != release.name:
                raise SparkedgeError(
                    f"{holders[port]} and {release.name} would both have port {port}. "
                    "Put the earlier entry in the inventory and run site.yml, which finds it a port."
                )
