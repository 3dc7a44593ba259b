"""Watch available memory, end a workload of ours at the floor, and record why."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Sequence, Set
from pathlib import Path

from .evidence import describe
from .gauge import Gauge, Sample
from .incidents import INCIDENTS, record
from .service import log
from .tripwire import FURTHER_FALL_GIB, SHORTEST_SLEEP_S, Tripwire
from .victims import Victim, victims

# Under the floor with nothing to end, each look also searches the cgroups, and the state can last for days.
HELPLESS_SLEEP_S = 0.1


class Guard:
    def __init__(
        self,
        gauge: Gauge,
        floor_gib: float,
        total_gib: float,
        candidates: Callable[[], Iterable[Victim]] = victims,
        incidents: Path = INCIDENTS,
    ) -> None:
        self._gauge = gauge
        self._tripwire = Tripwire(floor_gib)
        self._total_gib = total_gib
        self._candidates = candidates
        self._incidents = incidents
        self._dying: set[int] = set()
        self._shortage_recorded = False

    def look(self) -> float:
        """Take one sample and act on it. Returns the seconds to sleep before the next."""
        sample = self._gauge.read()
        if sample is None:
            return SHORTEST_SLEEP_S
        if self._tripwire.trips(sample.available_gib):
            return self._act(sample)
        if sample.available_gib > self._tripwire.floor_gib + FURTHER_FALL_GIB:
            self._shortage_recorded = False
            self._dying.clear()
        return self._tripwire.sleep_s(sample.available_gib)

    def _act(self, sample: Sample) -> float:
        victim = self._end_one()
        if victim or not self._shortage_recorded:
            self._shortage_recorded = victim is None
            # In a thread, because the disk may stall for seconds just when a second victim is due.
            evidence = (victim, self._gauge.minute_up_to(sample), frozenset(self._dying))
            threading.Thread(target=self._record, args=evidence).start()
        if victim is None:
            return HELPLESS_SLEEP_S
        # What went between the sample and the kill is the first victim's doing, and no reason for a second.
        self._tripwire.lower(min(sample.available_gib, (self._gauge.read() or sample).available_gib))
        return SHORTEST_SLEEP_S

    def _end_one(self) -> Victim | None:
        for victim in self._candidates():
            pids = victim.cgroup.pids()
            if pids <= self._dying:
                continue  # A process stays in its cgroup for as long as the GPU driver takes to let it go.
            try:
                victim.cgroup.kill()
            except OSError as error:
                log("error", f"Cannot end {victim.name}: {error}")
                continue
            self._dying |= pids | victim.cgroup.pids()
            return victim
        return None

    def _record(self, victim: Victim | None, samples: Sequence[Sample], dying: Set[int]) -> None:
        incident = describe(victim, samples, self._tripwire.floor_gib, dying)
        log("error", incident.summary)
        details = {**incident.details, "time": incident.time, "total_gib": self._total_gib}
        try:
            record(incident.kind, incident.subject, incident.summary, folder=self._incidents, **details)
        except OSError as error:
            log("error", f"Cannot save the incident in {self._incidents}: {error.strerror}")
