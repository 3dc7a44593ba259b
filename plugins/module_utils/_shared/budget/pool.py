"""The memory that the models share."""

from __future__ import annotations

from dataclasses import dataclass

UNIFIED, DISCRETE, CPU = "unified", "discrete", "cpu"

DEFAULT_FLOOR_GIB = 6.0
SPARK_CORES = 20
# An idle DGX OS leaves about this share of MemTotal available.
IDLE_SHARE = 0.95


@dataclass(frozen=True)
class Pool:
    kind: str
    total_gib: float
    available_gib: float  # right now, beside whatever runs
    running_gib: float  # the budgets of our own live engines
    reserve_gib: float
    floor_gib: float
    cores: int
    assumed: bool = False  # no host was read
    own_reserve: bool = False  # the user set the reserve

    @property
    def least_reserve_gib(self) -> float:
        """What must be left even where the risk is accepted."""
        return self.reserve_gib if self.own_reserve else 0.75 * self.reserve_gib

    @property
    def usable_gib(self) -> float:
        """What is available once our own engines have stopped."""
        return min(self.total_gib, self.available_gib + self.running_gib)


def default_reserve(total_gib: float) -> float:
    return min(20.0, total_gib / 4)
