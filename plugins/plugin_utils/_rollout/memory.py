"""Where the endpoint's identity is: on the edges, and on hosts that the Sparks remember as edges."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from ...module_utils._shared.model.fleet import Deployment
from .steps import Results


@dataclass(frozen=True)
class EdgeMemory:
    found: Deployment
    edges: list[str]  # all of the group, in this run or not
    inventory: Collection[str]
    staged: Collection[str] = ()

    @property
    def remembered(self) -> list[str]:
        return list(dict.fromkeys(name for spark in self.found.sparks.values() for name in spark.edges.names or ()))

    @property
    def former(self) -> list[str]:
        """Those that are remembered, or that are Sparks with an edge's files, and are no edge now."""
        sparks = [host for host, spark in self.found.sparks.items() if spark.edges.has_site or spark.edges.has_keys]
        return [host for host in dict.fromkeys([*self.remembered, *sparks]) if host not in self.edges]

    @property
    def is_of_earlier_release(self) -> bool:
        return all(spark.edges.names is None for spark in self.found.sparks.values()) and bool(self.found.routes())

    def retirements(self, served: Results) -> Results:
        """The former edges to take the site off, once every edge serves. Those whose keys have moved lose them."""
        if set(served) != set(self.edges):
            return {}
        if not served:  # No firewall keeps a Spark's own nginx from its engines.
            sites = [host for host, spark in self.found.sparks.items() if spark.edges.has_site and self.staged]
            return {host: {"has_moved": False, "spared": []} for host in sites if host in self.remembered}
        moved = set.intersection(*(set(result["heard"]) for result in served.values()))
        spared = [result["generation"] for result in served.values()]
        return {host: {"has_moved": host in moved, "spared": spared} for host in self.former if host in self.inventory}

    def to_remember(self, served: Collection[str], retired: Collection[str]) -> list[str] | None:
        """A former edge is forgotten once its site is off, or once it has left the inventory and the edges serve."""
        if not served and (self.is_of_earlier_release or not self.staged):
            return None
        gone = set(retired) if served else set()
        # Only then has every firewall shut it out.
        if served and set(served) == set(self.edges) and set(self.staged) == set(self.found.hosts):
            gone |= set(self.remembered) - set(self.inventory)
        return sorted({*self.remembered, *self.former, *served} - gone)
