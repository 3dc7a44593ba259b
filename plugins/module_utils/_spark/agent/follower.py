"""A rank above 0 does as its leader does, so a group starts, rolls back and recovers as one."""

from __future__ import annotations

from collections.abc import Iterable

from ..._shared.errors import SparkedgeError
from .diagnosis import diagnose
from .engine import FOLLOWING, known_engines
from .group import RankReport, fetch_report
from .host import Host
from .lifecycle import join, start_at_boot, stop
from .pauses import find_pause
from .progress import say
from .release import Release, by_name, engine_of, load_release
from .state import State, Target, load_staged


class Follower:
    def __init__(self) -> None:
        self._tried: set[str] = set()

    def follow(self, host: Host) -> None:
        state = host.state()
        known = [*load_staged().releases, *state.current, *(item for ids in state.history.values() for item in ids)]
        ranks = [release for release in map(load_release, dict.fromkeys(known)) if release.follows]
        reports = {address: fetch_report(address) for address in {release.leader for release in ranks}}
        for engine in known_engines():
            release = load_release(engine.release)
            if not release.follows:
                continue
            report = reports.get(release.leader)
            if not engine.is_alive():
                say(diagnose(engine, f"The rank of {engine.name} on this host died."))
                stop(engine)
            # A silent leader may only be restarting its supervisor, so its ranks stay.
            elif engine.stage != FOLLOWING or (report and report.epochs.get(release.group_id) != engine.epoch):
                stop(engine)
        for release in ranks:
            if report := reports[release.leader]:
                self._do_as_leader(host, report, release, state)

    def _do_as_leader(self, host: Host, report: RankReport, release: Release, state: State) -> None:
        group_id = release.group_id
        is_called = group_id in report.gathering and report.epochs[group_id] not in self._tried
        if is_called and not find_pause(release.name):
            self._tried.add(report.epochs[group_id])
            kept = releases_kept_with(release, state)
            for engine in known_engines():
                if not _has(load_release(engine.release), kept):
                    host.retire(engine)
            try:
                join(release, report.epochs[group_id], host.settings)
            except SparkedgeError as error:
                say(f"{release.name} could not join its group: {error}")
        running = _has(release, (engine.release for engine in known_engines()))
        if running and group_id in report.current and not _has(release, state.current):
            state.advance(Target([*releases_kept_with(release, state), release.id]))
            host.save(state)
            start_at_boot()


def releases_kept_with(rank: Release, state: State) -> list[str]:
    """The current releases that stay when this rank runs: not its predecessor, nor the models that it replaces."""
    staged = by_name(load_staged().releases)
    replaces = not _has(rank, state.current)
    return [
        release.id
        for name, release in by_name(state.current).items()
        if name != rank.name and (name in staged or not replaces)
    ]


def _has(release: Release, release_ids: Iterable[str]) -> bool:
    return engine_of(release.id) in map(engine_of, release_ids)
