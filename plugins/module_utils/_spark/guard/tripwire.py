"""When to look, and when to act. Only the level counts: a healthy start allocates as fast as a runaway."""

from __future__ import annotations

# The fastest reported collapse took 10 GiB a second. A fall at this speed cannot pass the level during one sleep.
FASTEST_FALL_GIB_S = 25.0
SHORTEST_SLEEP_S = 0.01
LONGEST_SLEEP_S = 1.0
FURTHER_FALL_GIB = 0.5


class Tripwire:
    """A level of available memory that lies at the floor, except after a kill.

    A dead engine's memory can take minutes to come back, so being under the floor is no reason for a second kill.
    The level drops to a step below the memory that is left, and follows that memory back up to the floor.
    """

    def __init__(self, floor_gib: float) -> None:
        self.floor_gib = floor_gib
        self._level_gib = floor_gib

    def trips(self, available_gib: float) -> bool:
        if available_gib <= self._level_gib:
            return True
        self._level_gib = max(self._level_gib, self._step_below(available_gib))
        return False

    def lower(self, available_gib: float) -> None:
        self._level_gib = self._step_below(available_gib)

    def sleep_s(self, available_gib: float) -> float:
        return min(max((available_gib - self._level_gib) / FASTEST_FALL_GIB_S, SHORTEST_SLEEP_S), LONGEST_SLEEP_S)

    def _step_below(self, available_gib: float) -> float:
        return min(self.floor_gib, max(available_gib - FURTHER_FALL_GIB, available_gib / 2))
