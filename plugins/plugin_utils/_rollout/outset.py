"""All that is known when a rollout begins, and what follows from it. Keys appear only as digests."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from ...module_utils._shared.errors import SparkedgeError
from ...module_utils._shared.model.fleet import Deployment, Replica, Spark
from ...module_utils._shared.model.history import History
from ...module_utils._shared.model.wire import Wire, build
from .change import Change
from .memory import EdgeMemory


@dataclass(frozen=True)
class Staged:
    """What one Spark is ready to switch to."""

    address: str
    models: list[Replica]
    interrupted: list[str]
    needs_switch: bool
    is_new: bool  # a release, the key or a setting
    takes_over: bool = False

    @classmethod
    def from_wire(cls, wire: Wire) -> Staged:
        return build(cls, wire, models=list(map(Replica.from_wire, wire["models"])))


@dataclass(frozen=True)
class Outset:
    found: Deployment
    staged: Mapping[str, Staged]  # with none, the edges are only pointed at what was found
    key: str  # the one that the staged Sparks are to have
    edges: list[str]  # those that take part in this run
    memory: EdgeMemory
    is_rollback: bool = False
    is_dry: bool = False

    @cached_property
    def change(self) -> Change:
        found = self.found
        before = {host: found.sparks.get(host, Spark()) for host in self.staged}
        after = {
            host: replace(before[host], address=one.address, models=one.models) for host, one in self.staged.items()
        }
        # A Spark whose settings were damaged has forgotten its address.
        lost = {host: replace(one, address=after[host].address) for host, one in before.items() if not one.address}
        interrupted = {host: one.interrupted for host, one in self.staged.items()}
        return Change(found.with_sparks(lost), found.with_sparks(after), interrupted)

    @cached_property
    def history(self) -> History:
        changes_key = bool(self.found.key_digests) and len(self.all_keys) > 1
        return self.found.history.begin(self.found.parts, self.change.new.parts, self.is_rollback, changes_key)

    @property
    def all_keys(self) -> list[str]:
        return list(dict.fromkeys([*self.found.key_digests, self.key]))

    @property
    def final_keys(self) -> list[str]:
        return [self.key] if self.staged else self.found.key_digests

    @property
    def is_change(self) -> bool:
        return any(one.needs_switch or one.is_new for one in self.staged.values())

    @cached_property
    def can_go_back(self) -> bool:
        return self.is_change and bool(self.found.routes()) and not self.is_dry

    @property
    def expanding_edges(self) -> list[str]:
        """With a Spark that does not answer, or whose engine was made by hand, they keep the routes that they have."""
        takes_over = not self.can_go_back and any(one.takes_over for one in self.staged.values())
        return self.edges if self.is_change and not (self.found.silent or takes_over or self.is_dry) else []

    @property
    def switching_sparks(self) -> list[str]:
        """Where nothing changes, an edge's own proof will do."""
        has_news = any(self.found.sparks.get(host, Spark()).history != self.history for host in self.staged)
        if self.edges and not (self.is_change or has_news):
            return []
        return [host for host in self.change.order() if host in self.staged]

    @property
    def returning_sparks(self) -> list[str]:
        """Also those whose turn has not come, as a group's ranks follow their leader. A hand-made engine is gone."""
        able = [host for host, one in self.staged.items() if one.needs_switch and not one.takes_over]
        return [host for host in self.change.reversed().order() if host in able]

    def check_addresses(self) -> None:
        for host, spark in self.change.new.sparks.items():
            if self.edges and spark.models and not spark.address:
                raise SparkedgeError(f"/etc/sparkedge/engines.json on {host} is damaged. Run site.yml on that host.")
