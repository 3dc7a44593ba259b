"""The last deployments of the whole fleet. Every Spark keeps a copy, so that any of them can tell a split fleet."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from itertools import groupby

from ..errors import SparkedgeError
from .wire import Wire, build, digest

Parts = dict[str, list[str]]  # each Spark's releases, sorted
LENGTH = 3  # a change that failed, the one that serves, and the way back from that


@dataclass(frozen=True)
class Record:
    parts: Parts
    is_returning: bool = False  # it is where a rollback was going, and that run has not ended well

    @property
    def id(self) -> str:
        """The same releases on the same hosts are the same deployment."""
        return digest({host: releases for host, releases in self.parts.items() if releases})

    def differs_on(self, parts: Parts) -> list[str]:
        return [host for host, releases in parts.items() if releases != self.parts.get(host, [])]


@dataclass(frozen=True)
class History:
    deployments: list[Record] = field(default_factory=list)  # the one that was last begun comes first
    number: int = 0  # counts its changes, to tell the newest copy

    @classmethod
    def of(cls, current: Parts, earlier: Parts) -> History:
        return cls([Record(current), *([Record(earlier)] if earlier != current else [])])

    @classmethod
    def from_wire(cls, wire: Wire) -> History:
        return build(cls, wire, deployments=[build(Record, record) for record in wire.get("deployments", ())])

    def to_wire(self) -> Wire:
        return {"number": self.number, "deployments": [{"id": one.id, **asdict(one)} for one in self.deployments]}

    def names(self, host: str) -> bool:
        return any(host in record.parts for record in self.deployments[:1])

    def is_finished(self, parts: Parts) -> bool:
        return not self.deployments[0].differs_on(parts)

    def is_whole(self, parts: Parts) -> bool:
        """Whether the latest deployment serves, or was undone everywhere."""
        return any(not record.differs_on(parts) for record in self.deployments[:2])

    def way_back(self, parts: Parts) -> Parts:
        """What a rollback returns to: the deployment before the one that was last begun, finished or not."""
        latest, *earlier = self.deployments
        if latest.is_returning:
            return latest.parts
        if not (earlier and any(earlier[0].parts.values())):
            raise SparkedgeError(
                "There is no earlier release to return to, as this is the first deployment. "
                "pause.yml stops its engines, and teardown.yml removes it."
            )
        return earlier[0].parts

    def begin(self, parts: Parts, new: Parts, is_rollback: bool, changes_key: bool) -> History:
        """The history once a change from `parts` to `new` has begun. One that never finished is forgotten."""
        kept = _without_repeats(self.deployments if self.is_finished(parts) else self.deployments[1:])
        if is_rollback and kept and not kept[0].differs_on(new):
            kept = [Record(kept[0].parts, is_rollback), *kept[1:]]
        elif not kept or kept[0].differs_on(new) or changes_key:
            # A Spark that does not answer keeps its part.
            kept = [Record({**self.deployments[0].parts, **new}, is_rollback), *kept]
        return self._with(kept[:LENGTH])

    def ended(self) -> History:
        """Once a run has ended well. Until then, a second rollback finishes the first and does not undo it."""
        kept = _without_repeats([Record(record.parts) for record in self.deployments])
        return self._with(kept) if kept else self

    def _with(self, deployments: list[Record]) -> History:
        return self if deployments == self.deployments and self.number else History(deployments, self.number + 1)


def _without_repeats(records: list[Record]) -> list[Record]:
    """A change of the key repeats its deployment while it is under way, so that a rollback then goes no further."""
    return [next(same) for _, same in groupby(records, key=lambda record: record.id)]
