"""The supervisor's care of the models that run only when they are wanted."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from .engine import DRAINING, IN_SERVICE, Engine
from .host import Host
from .release import Release
from .room import Awake, making_room


def is_finishing_streams(host: Host, engine: Engine, release: Release) -> bool:
    """An engine that makes way is given all the time that its requests take."""
    is_making_way = release.entry.on_demand and engine.stage == DRAINING
    return is_making_way and host.has_requests(engine) and host.is_alive(engine)


def rest_unused(host: Host, releases: Mapping[str, Release]) -> None:
    for one in _awake(host, releases):
        minutes = releases[one.engine.name].entry.idle_minutes
        if minutes and one.unused_seconds > minutes * 60:
            _send_to_sleep(host, [one], "it is unused")


def find_room(host: Host, release: Release, releases: Mapping[str, Release]) -> bool:
    """Whether it can start now. If not, those in its way begin to drain once they have had their turn."""
    if any(engine.stage == DRAINING for engine in host.engines()):
        return False
    residents = sum(one.budget_gib for one in releases.values() if not one.entry.on_demand)
    leaving = making_room(release.budget_gib, host.settings.budgets_gib - residents, _awake(host, releases))
    if all(one.has_had_its_turn for one in leaving):
        _send_to_sleep(host, leaving, f"{release.name} needs its room")
    return not leaving


def _awake(host: Host, releases: Mapping[str, Release]) -> list[Awake]:
    sleepers = {name for name, release in releases.items() if release.entry.on_demand}
    return [host.use_of(one) for one in host.engines() if one.name in sleepers and one.stage in IN_SERVICE]


def _send_to_sleep(host: Host, leaving: Iterable[Awake], reason: str) -> None:
    for one in leaving:
        host.say(f"{one.engine.name}: draining, as {reason}")
        host.close_port(one.engine)
