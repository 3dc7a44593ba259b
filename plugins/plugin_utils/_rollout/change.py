"""The way from one deployment to another: routes that are right throughout, and the order of the Sparks."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ...module_utils._shared.errors import SparkedgeError
from ...module_utils._shared.model.fleet import Deployment, Replica, Route, Spark, merged, route_to


@dataclass(frozen=True)
class Change:
    old: Deployment
    new: Deployment
    # By Spark, the models whose engine stops before its successor starts.
    interrupted: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def reversed(self) -> Change:
        return Change(self.new, self.old, self.interrupted)

    def expansion(self) -> list[Route]:
        """A name that is new gets its route with the contraction."""
        return merged(self._route(name, models) for name, models in self._ways.items())

    def order(self) -> list[str]:
        """The inventory's, except that a Spark waits for another that is to take over one of its names."""
        order: list[str] = []
        waiting = list(self.new.sparks)
        if any(model.rank for one in (self.old, self.new) for spark in one.sparks.values() for model in spark.models):
            return waiting  # A group's leader goes first.
        # One with a paused model goes late, since it cannot stand in for the others afterwards.
        waiting.sort(key=lambda host: any(model.is_paused for model in self.new.sparks[host].models))
        while waiting:
            order.append(min(waiting, key=lambda host: len(self._gaps_at(host, order))))
            waiting.remove(order[-1])
        return order

    def gaps(self) -> list[str]:
        """The names of both deployments that no engine serves for a while."""
        order = self.order()
        return list(dict.fromkeys(name for at, host in enumerate(order) for name in self._gaps_at(host, order[:at])))

    def needs_to_stay(self, host: str, stuck: Collection[str]) -> bool:
        """Whether this Spark, by going back while those cannot, would strand an old name or make a new gap."""
        if not stuck:
            return False
        back = self.reversed()
        order = back.order()
        returned = [one for one in order[: order.index(host)] if one not in stuck]
        if set(back._gaps_at(host, returned)) - set(self.gaps()):
            return True
        mixed = self.old.with_sparks({one: self.new.sparks[one] for one in stuck})
        stranded = self.old.owners().keys() - mixed.owners().keys()
        return bool(stranded & Deployment([host], {host: self.new.sparks[host]}).owners().keys())

    @cached_property
    def _ways(self) -> dict[str, list[str]]:
        """For each name of the old deployment, the models that get its requests during the change."""
        heirs = self.new.owners()
        ways = {name: self._way(name, owner, heirs.get(name)) for name, owner in self.old.owners().items()}
        return {name: models for name, models in ways.items() if models}

    def _way(self, name: str, owner: str, heir: str | None) -> list[str]:
        is_adapter = name in self.old.replicas(owner)[0].adapters
        if heir is None:  # An adapter that is leaving loses its route first.
            return [] if is_adapter and self.new.replicas(owner) else [owner]
        owner_answers, heir_answers = (
            all(one.answers_to(name, is_adapter) for one in self._replicas(model)) for model in (owner, heir)
        )
        if heir == owner or (owner_answers and self.new.replicas(owner)):
            return [owner]
        if heir_answers and self.old.replicas(heir):
            return [heir]
        if owner_answers and heir_answers:
            return [owner, heir]
        raise SparkedgeError(
            f"'{name}' cannot move from {owner} to {heir} in this run, since one of their engines would not answer to "
            f"it. First {'take the adapter away' if is_adapter else 'move the name'} in a run of its own."
        )

    def _route(self, name: str, models: Sequence[str]) -> Route:
        """A port that changes hands has no route meanwhile, unless either model is right for the name."""
        shared = {server for server, users in self._users.items() if not users <= set(models)}
        servers = [server for model in models for one in (self.old, self.new) for server in one.servers(model)]
        lost = sorted(shared & set(servers))
        if lost and name in self.new.owners():
            raise SparkedgeError(
                f"{' and '.join(sorted(self._users[lost[0]]))} would both have {lost[0]} during this change, and "
                f"'{name}' could reach the wrong one. Give the newcomer another `port`."
            )
        replicas = [replica for model in models for replica in self._replicas(model)]
        waking = [server for model in models for one in (self.old, self.new) for server in one.wake_servers(model)]
        # A model with no route to its engine is not to be woken.
        return route_to(name, replicas, (server for server in servers if server not in shared), [] if lost else waking)

    @cached_property
    def _users(self) -> dict[str, set[str]]:
        users: dict[str, set[str]] = {}
        for spark in (*self.old.sparks.values(), *self.new.sparks.values()):
            for model in spark.serving:
                for server in spark.servers(model):
                    users.setdefault(server, set()).add(model)
        return users

    def _replicas(self, model: str) -> list[Replica]:
        return [*self.old.replicas(model), *self.new.replicas(model)]

    def _gaps_at(self, switching: str, switched: Sequence[str]) -> list[str]:
        serving = set(self._serving_at(switching, switched))
        # A model that is paused everywhere has no gap to speak of.
        kept = [
            name for name, heir in self.new.owners().items() if not all(one.is_paused for one in self._replicas(heir))
        ]
        return [name for name, models in self._ways.items() if name in kept and not serving & set(models)]

    def _serving_at(self, switching: str, switched: Sequence[str]) -> Iterator[str]:
        for host, new in self.new.sparks.items():
            old = self.old.sparks.get(host, Spark())
            if host == switching:
                models = (old.serving.keys() & new.serving.keys()) - set(self.interrupted.get(host, ()))
            else:
                models = set((new if host in switched else old).serving)
            paused = {model.name for model in (*old.models, *new.models) if model.is_paused}
            # A switch starts what is down, on a Spark that the run includes.
            down = () if host in switched and host in self.interrupted else old.down
            yield from models - paused - set(down)
