"""Seeded walks of changes over simulated hosts. The promise is checked after each step.

The routes, the order of the Sparks, the switch and the supervisor are the product's. `World` imitates the plays.
"""

import random
from dataclasses import dataclass, replace
from types import SimpleNamespace

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.change import (
    Change,
    Contract,
    Expand,
    Switch,
)
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.entry import Entry
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.fleet import Deployment, Replica, Spark
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.history import History
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.planned import port_pair
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.waking import WAKE_PORT
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.key import key_digest
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.release import engine_of
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.state import Target
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.switch import plan_for, switch
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.deploy.ports import assign_ports
from tests.simulation.spark import SETTINGS, SimulatedSpark, make_release

WALKS, OPERATIONS = 2000, 6
MODELS, ALIASES = ("a", "b", "c", "d"), ("default", "fast")
KINDS = (
    "update",
    "add",
    "remove",
    "rename",
    "reorder",
    "alias",
    "swap_ports",
    "move_host",
    "key",
    "rollback",
    "on_demand",
)


class Cut(Exception):
    """The controller dies, or a host reboots."""


@dataclass(frozen=True)
class Model:
    name: str
    aliases: tuple = ()
    version: int = 0
    port: int = None
    engine_names: tuple = None  # as release 0.1.0 started it
    on_demand: bool = False

    @property
    def id(self):
        return f"{self.name}-{self.version}.{self.port}.{self.engine_names is None}+{self.aliases}{self.on_demand}"

    def release(self):
        return make_release(self.id, self.port, on_demand=self.on_demand)

    def replica(self):
        names = None if self.engine_names is None else list(self.engine_names)
        ports = list(port_pair(self.port))
        return Replica(
            self.name,
            [self.name, *self.aliases],
            [],
            "generate",
            0,
            ports,
            names,
            self.id,
            None,
            True,
            self.on_demand,
            False,
        )


class Host(SimulatedSpark):
    """It has room for its resident models and one that runs on demand, and for a second engine of each."""

    def __init__(self, models):
        super().__init__("key0")
        self.models, self.history = {}, History()
        self.deploy(*self.stage(models))

    @property
    def current(self):
        return [self.models[release] for release in self._state.current]

    def stage(self, models):
        self.models.update({model.id: model for model in models})
        self.releases.update({model.id: model.release() for model in models if model.id not in self.releases})
        self.settings = replace(SETTINGS, budgets_gib=1 + sum(not model.on_demand for model in models))
        return [self.releases[model.id] for model in models]

    def wake(self, model):
        self.wishes.add(model.name)
        for _ in range(4):
            self.supervise(pause=60)
            if model.name in [engine.name for engine in self.serving()]:
                return
        raise AssertionError(f"{model.name} does not wake")


class World:
    def __init__(self, seed, reorder=list):
        self.dice, self.reorder = random.Random(seed), reorder
        first = [Model("a", ("default",), port=8000), Model("b", ("fast",), port=8001)]
        if self.dice.random() < 0.3:
            first = [replace(model, engine_names=model.aliases) for model in first]
        self.hosts = {f"spark{n}": Host(first[: 2 - (n > 0)]) for n in range(self.dice.randint(1, 3))}
        self.known = {model.id: model for model in first}
        self.routes, self.keys = self.survey().routes(), [key_digest("key0")]
        self.begun, self.gaps = [self.survey().owners()], set()
        self.whole, self.before_whole = self.survey().parts, None

    def survey(self, models=None):
        sparks = {
            name: Spark(
                name, models=[one.replica() for one in (models or {}).get(name, host.current)], history=host.history
            )
            for name, host in self.hosts.items()
        }
        return Deployment(list(sparks), sparks)

    def running_keys(self):
        engines = (engine for host in self.hosts.values() for engine in host.engines())
        return [*(key_digest(host.key()) for host in self.hosts.values()), *(one.key_digest for one in engines)]

    def answers(self, name):
        """Whatever a client could get, since nginx may pick any engine that is up."""
        route = next((route for route in self.routes if name in route.served_names), None)
        if route is None:
            return {404}
        outcomes = set()
        for host, own in self.hosts.items():
            for engine in own.serving():
                model = own.models[engine.release]
                if f"{host}:{engine.port}" in route.servers:
                    knows = model.engine_names is None or name in (model.name, *model.engine_names)
                    outcomes.add(401 if engine.key_digest not in self.keys else model.name if knows else 404)
        return outcomes or self.woken(route, name)

    def woken(self, route, name):
        """A request waits for a switch that is under way, so the first Spark that has the model answers in the end."""
        outcomes = set()
        for host in (host for host in self.hosts if f"{host}:{WAKE_PORT}" in route.wake_servers):
            current = self.hosts[host].current
            found = [one for one in current if one.name == route.name] or [
                one for one in current if name in one.aliases
            ]
            outcomes |= {one.name if f"{host}:{one.port}" in route.servers else 503 for one in found}
        return outcomes or {503}

    def wake_one(self):
        host = self.dice.choice(list(self.hosts.values()))
        running = {engine.name for engine in host.engines()}
        if asleep := [model for model in host.current if model.on_demand and model.name not in running]:
            host.wake(self.dice.choice(asleep))

    def check(self):
        for name in (*MODELS, *ALIASES):
            allowed = {owners.get(name) for owners in self.begun}
            allowed |= {404, 503} if None in allowed else {503} if name in self.gaps else set()
            assert self.answers(name) <= allowed, f"{name} got {self.answers(name)}"
        if self.dice.random() < self.cut_chance:
            raise Cut

    def operate(self):
        kind, key = self.dice.choice(KINDS), self.hosts["spark0"].key()
        old, self.cut_chance = self.survey(), self.dice.choice([0, 0, 0.2])
        try:
            models = self.way_back(old) if kind == "rollback" else self.planned(self.edited(kind))
            gapless = self.dice.random() < 0.5
            key = f"key{self.dice.getrandbits(32)}" if kind == "key" else key
            interrupted = {
                name: plan_for(host, host.stage(models[name]), key).interrupted(MODELS if gapless else ())
                for name, host in self.hosts.items()
            }
            change = Change(old, self.survey(models), interrupted)
            change.steps()
        except SparkedgeError:
            return "refused"
        self.known.update({model.id: model for own in models.values() for model in own})
        history = old.history.begin(old.parts, change.new.parts, kind == "rollback", kind == "key")
        self.begun += [old.owners(), change.new.owners()]
        self.gaps |= set(change.gaps())
        failing = self.dice.choice([*self.hosts, None, None, None])
        before = {name: (host.current, host.key()) for name, host in self.hosts.items()}
        try:
            try:
                self.take(change.steps(), {name: (own, key) for name, own in models.items()}, gapless, history, failing)
            except SparkedgeError:
                self.gaps |= set(change.reversed().gaps()) if self.gaps else set()
                switches = map(Switch, change.reversed().order())
                self.take([*switches, Contract(old.routes())], before, gapless, history, None)
                assert self.survey().parts == old.parts
                self.settle()
                if kind != "rollback":  # One that failed is tried again.
                    self.before_whole = self.whole if old.parts == self.whole else None
                return "failed"
        except Cut:
            self.before_whole = self.whole = None
            return "cut"
        if kind == "rollback" and self.before_whole:
            assert self.survey().parts == self.before_whole
        for host in self.hosts.values():
            host.history = host.history.ended()
        assert list(self.survey().problems()) == []
        self.settle()
        self.before_whole = self.whole if self.whole != self.survey().parts else None
        self.whole = self.survey().parts
        return "rolled back" if kind == "rollback" else "ended"

    def settle(self):
        self.begun, self.gaps = [self.survey().owners()], set()
        assert {name: self.answers(name) for name in self.begun[0]} == {n: {m} for n, m in self.begun[0].items()}

    def take(self, steps, targets, gapless, history, failing):
        for step in self.reorder(steps):
            if isinstance(step, Expand):
                self.routes, self.keys = (
                    step.routes,
                    [*self.running_keys(), *(key_digest(key) for _, key in targets.values())],
                )
            elif isinstance(step, Contract):
                self.routes, self.keys = step.routes, self.running_keys()
            else:
                self.hosts[step.host].history = history
                self.switch(self.hosts[step.host], *targets[step.host], gapless, step.host == failing)
            self.wake_one()
            self.check()

    def switch(self, host, models, key, gapless, fails):
        releases = host.stage(models)
        known = {engine_of(model.id) for model in host.current}
        new = [engine_of(release.id) for release in releases if engine_of(release.id) not in known]
        host.spoilt = set(self.dice.sample(new, 1) if fails and new else ())
        for engine in host.serving():
            host.busy_until[engine.instance] = host.clock.now + self.dice.choice([0, 1])
        host.observe = self.check
        try:
            switch(host, Target([release.id for release in releases], list(MODELS) if gapless else []), key)
        except Cut:
            host.observe = lambda: None
            if self.dice.random() < 0.5:
                host.reboot()
            host.stage(host.current)
            host.supervise()
            raise
        finally:
            host.observe, host.spoilt = lambda: None, set()

    def way_back(self, old):
        parts = old.history.way_back(old.parts)
        models = {name: [self.known[release] for release in parts[name]] for name in self.hosts}
        for name, own in models.items():
            self.ports(name, own, [model.port for model in own])
        return models

    def ports(self, host, models, wishes):
        kept = {model.name: model.port for model in self.hosts[host].current}
        return assign_ports([Entry(one.name, port=wish) for one, wish in zip(models, wishes)], kept, (), kept.values())

    def planned(self, asked):
        """An engine of 0.1.0 stays only while nothing changes but a name that it has."""
        planned = {}
        for name, own in asked.items():
            ports, current = self.ports(name, own, [model.port for model in own]), self.hosts[name].current
            planned[name] = [replace(model, port=ports[model.name], engine_names=None) for model in own]
            for at, model in enumerate(planned[name]):
                for old in (
                    old
                    for old in current
                    if (old.name, old.version, old.port) == (model.name, model.version, model.port)
                ):
                    if old.engine_names is not None and set(model.aliases) <= set(old.engine_names):
                        planned[name][at] = replace(model, engine_names=old.engine_names)
        return planned

    def edited(self, kind):
        """The inventory, which gives each alias to one model."""
        dice, owners = self.dice, self.survey().owners()
        asked = {
            name: [SimpleNamespace(**{**vars(one), "port": None}) for one in host.current]
            for name, host in self.hosts.items()
        }
        everyone = [model for own in asked.values() for model in own]
        name, host = dice.choice(everyone).name, dice.choice(list(asked))
        unused = [one for one in MODELS if one not in owners]
        replicas = [model for model in everyone if model.name == name]
        if kind == "update":
            for model in replicas:
                model.version += 1
        elif kind == "add" and unused:
            for own in dice.sample(list(asked.values()), dice.randint(1, len(asked))):
                own.append(SimpleNamespace(**vars(Model(unused[0]))))
        elif kind in ("remove", "move_host") and len(replicas) < len(everyone):
            asked = {key: [model for model in own if model.name != name] for key, own in asked.items()}
            asked[host] += replicas[:1] if kind == "move_host" else []
        elif kind == "rename" and unused:
            keeps_port = dice.random() < 0.3
            for key, own in asked.items():
                for model, old in zip(own, self.hosts[key].current):
                    if model.name == name:
                        model.name, model.port = unused[0], old.port if keeps_port else None
        elif kind == "on_demand":
            for model in dice.sample(replicas, dice.randint(1, len(replicas))):
                model.on_demand = not model.on_demand
        elif kind == "reorder":
            dice.shuffle(asked[host])
        elif kind == "swap_ports":
            ports = [model.port for model in self.hosts[host].current]
            for model, port in zip(asked[host], dice.choice([ports[::-1], [dice.randrange(8000, 8005)]])):
                model.port = port
        names = sorted({model.name for own in asked.values() for model in own})
        holders = {alias: owners[alias] if owners.get(alias) in names else dice.choice(names) for alias in ALIASES}
        if kind == "alias":
            holders[dice.choice(ALIASES)] = dice.choice(names)
        return {
            key: [
                Model(**{**vars(one), "aliases": tuple(it for it in ALIASES if holders[it] == one.name)}) for one in own
            ]
            for key, own in asked.items()
        }


def walk(seed, reorder=list):
    world = World(seed, reorder)
    return [world.operate() for _ in range(OPERATIONS)]


@pytest.mark.parametrize("batch", range(4))
def test_the_promise_holds_after_every_step(batch):
    outcomes = []
    for seed in range(batch, WALKS, 4):
        try:
            outcomes += walk(seed)
        except AssertionError as error:
            raise AssertionError(f"walk({seed}): {error}") from error
    assert all(outcomes.count(kind) > 50 for kind in ("ended", "failed", "cut", "refused", "rolled back"))
    assert outcomes.count("refused") < len(outcomes) / 5


def sparks_in_turn(steps):
    switches = sorted((step for step in steps if isinstance(step, Switch)), key=lambda step: step.host)
    return [*(step for step in steps if isinstance(step, Expand)), *switches, steps[-1]]


@pytest.mark.parametrize(
    "reorder",
    [
        pytest.param(lambda steps: [step for step in steps if not isinstance(step, Expand)], id="no expansion"),
        pytest.param(lambda steps: sorted(steps, key=lambda step: isinstance(step, Switch)), id="contraction first"),
        pytest.param(lambda steps: sorted(steps, key=lambda step: not isinstance(step, Switch)), id="switches first"),
        pytest.param(sparks_in_turn, id="the inventory's order"),
    ],
)
def test_steps_in_another_order_break_it(reorder):
    with pytest.raises(AssertionError, match=" got "):
        for seed in range(WALKS):
            try:
                walk(seed, reorder)
            except AssertionError as error:
                if " got " in str(error):
                    raise


def with_adapters(**models):
    replicas = [
        {**vars(Model(name, port=8000 + at).replica()), "adapters": own}
        for at, (name, own) in enumerate(models.items())
    ]
    return Deployment.from_wire({"spark": {"address": "spark", "models": replicas}})


def test_an_adapter_has_no_route_to_an_engine_that_lacks_it():
    """Such an engine would answer with its own model."""
    old = with_adapters(a=["stays", "goes"], b=[])
    assert [route.adapters for route in Change(old, with_adapters(a=["stays", "comes"], b=[])).expansion()] == [
        ["stays"],
        [],
    ]
    with pytest.raises(SparkedgeError, match="First take the adapter away"):
        Change(old, with_adapters(a=["stays"], b=["goes"])).expansion()


@pytest.mark.parametrize(
    ("states", "in_run", "gaps"),
    [
        (("serving", "serving"), ["one"], []),
        (("serving", "paused"), ["one"], ["a"]),
        (("serving", "given_up"), ["one"], ["a"]),
        (("given_up", "serving"), ["two"], ["a"]),
        (("serving", "down"), ["one", "two"], []),
        (("paused", "paused"), [], []),
    ],
)
def test_a_replica_that_does_not_serve_fills_no_gap(states, in_run, gaps):
    replica = vars(Model("a", port=8000).replica())
    found = Deployment.from_wire(
        {
            host: {"address": host, "models": [{**replica, "state": state, "is_paused": state == "paused"}]}
            for host, state in zip(("one", "two"), states)
        }
    )
    assert Change(found, found, {host: ["a"] for host in in_run}).gaps() == gaps
