"""An owner's runs over simulated hosts. Every step comes from the product's `rollout`, and may fail or be the last.

python -m tests.simulation.world FIRST_SEED WALKS
"""

import random
import re
import sys
from collections import Counter
from dataclasses import replace

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.fleet import Deployment
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.key import key_digest
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.release import engine_of
from ansible_collections.sparkedge.inference.plugins.plugin_utils._rollout.change import Change
from ansible_collections.sparkedge.inference.plugins.plugin_utils._rollout.memory import EdgeMemory
from ansible_collections.sparkedge.inference.plugins.plugin_utils._rollout.outset import Outset
from ansible_collections.sparkedge.inference.plugins.plugin_utils._rollout.rollout import rollout
from ansible_collections.sparkedge.inference.plugins.plugin_utils._rollout.steps import (
    Contract,
    Expand,
    Look,
    Step,
    Switch,
    SwitchBack,
    advance,
)
from tests.simulation.hosts import EdgeHost, SparkHost
from tests.simulation.inventory import EDITS, Model, edited, replica_of
from tests.simulation.promise import Promise

OPERATIONS = 6
KINDS = (
    *EDITS,
    "engine_key",
    "rollback",
    "rollback",
    "pause",
    "resume",
    "clients_change",
    "clients_change",
    "rebuild",
    "damage",
)
CLIENTS = ("ann", "bob", "eve")
# A host that is lost has done the step or has not, and the run cannot tell which.
FAULTS = ("fails", "fails", "lost before", "lost after")


class Killed(Exception):
    """The controller dies."""


class World:
    def __init__(self, seed):
        self.dice, self.seen = random.Random(seed), Counter()
        self.sparks = {f"spark{n}": SparkHost(f"spark{n}") for n in range(self.dice.randint(1, 3))}
        self.edges = {f"edge{n}": EdgeHost() for n in range(self.dice.randint(1, 2))}
        self.promise = Promise(self.sparks, self.edges)
        self.key, self.clients, self.known, self.is_whole = "key0", ("ann",), {}, False
        self.last_whole = self.before_that = None
        self.calm()
        first = [Model("a", ("default",), port=8000), Model("b", ("fast",), port=8001)]
        if self.dice.random() < 0.3:
            first = [replace(model, engine_names=model.aliases) for model in first]
        self.deploy({host: first[: 2 - (host != "spark0")] for host in self.sparks})

    def calm(self):
        self.fault_chance, self.kill_chance, self.off = 0, 0, set()

    def survey(self):
        return Deployment(list(self.sparks), {host: spark.survey() for host, spark in self.sparks.items()})

    # What the owner does.

    def operate(self):
        kind = self.dice.choice(KINDS)
        self.calm()
        self.fault_chance, self.kill_chance = self.dice.choice([(0, 0), (0, 0), (0.2, 0), (0.3, 0.03), (0, 0.1)])
        try:
            outcome = getattr(self, kind)() if kind not in EDITS else self.deploy(self.planned(kind))
        except SparkedgeError:
            outcome = "refused"
        except Killed:
            outcome, self.is_whole, self.last_whole, self.before_that = "killed", False, None, None
        self.seen.update([kind, outcome])

    def planned(self, kind):
        asked = edited({host: spark.current for host, spark in self.sparks.items()}, kind, self.dice)
        return {host: self.sparks[host].plan(own) for host, own in asked.items()}

    def engine_key(self):
        self.key = f"key{self.dice.getrandbits(32)}"
        return self.deploy(self.planned("nothing"))

    def rollback(self):
        found = self.survey()
        parts, expected = found.history.way_back(found.parts), self.before_that
        models = {host: [self.known[release] for release in parts.get(host, ())] for host in self.sparks}
        for host, own in models.items():
            self.sparks[host].plan(own)  # for its refusals
        outcome = self.deploy(models, is_rollback=True)
        assert outcome != "ended" or expected in (None, self.survey().parts), "a rollback went elsewhere"
        return outcome

    def pause(self):
        model = self.dice.choice([one.name for spark in self.sparks.values() for one in spark.current])
        for spark in self.dice.sample(list(self.sparks.values()), self.dice.randint(1, len(self.sparks))):
            spark.pauses |= {one.name for one in spark.current} & {model}
        return self.publish()

    def resume(self):
        for spark in self.sparks.values():
            spark.pauses.clear()
        return self.publish()

    def publish(self):
        # Until the edges know of it, a model that is woken or paused elsewhere may get 503.
        self.promise.gaps |= set(self.survey().owners())
        for spark in self.sparks.values():
            spark.supervise()
        return self.roll_out(self.survey(), {}, self.key)

    def clients_change(self):
        self.clients = tuple(sorted(self.dice.sample(CLIENTS, self.dice.randint(0, len(CLIENTS)))))
        self.off = set(self.dice.sample(list(self.edges), self.dice.randrange(len(self.edges))))
        for host in (host for host in self.edges if host not in self.off):
            self.apply_keys(host)
        return "keys applied"

    def rebuild(self):
        """A host is set up anew, and gets the inventory that served."""
        if not self.is_whole:
            return "put off"
        host, asked = self.dice.choice([*self.sparks, *self.edges]), self.sparks.copy()
        if host in self.edges:
            backup, self.edges[host] = self.edges[host].keyring, EdgeHost()
            if len(self.edges) == 1:
                self.edges[host].restore(backup)
            else:  # An edge that was off at a revocation cannot learn of it from one that is gone.
                (other,) = (edge for name, edge in self.edges.items() if name != host)
                self.promise.revoked -= set(other.client_keys.values())
            self.calm()
            self.apply_keys(host)
        else:
            self.sparks[host] = SparkHost(host)
            self.promise.begin(self.survey())
            self.promise.gaps |= set(self.promise.owners[0])
            self.last_whole = self.before_that = None
        self.calm()
        asked = edited({host: spark.current for host, spark in asked.items()}, "nothing", self.dice)
        return self.deploy({host: self.sparks[host].plan(own) for host, own in asked.items()})

    def damage(self):
        """A record is lost with its copy."""
        spark = self.dice.choice(list(self.sparks.values()))
        if self.dice.random() < 0.5:
            spark.address = None
        else:
            spark.history, self.before_that = type(spark.history)(), None
        return self.deploy(self.planned(self.dice.choice(EDITS)))

    # A run.

    def deploy(self, models, is_rollback=False):
        found, is_gapless = self.survey(), self.dice.random() < 0.5
        key = next(filter(None, (spark.key() for spark in self.sparks.values()))) if is_rollback else self.key
        planned = {
            host: replace(found.sparks[host], address=host, models=list(map(replica_of, own)))
            for host, own in models.items()
        }
        Change(found, found.with_sparks(planned)).expansion()
        self.known.update({model.id: model for own in models.values() for model in own})
        staged = {host: self.sparks[host].stage(own, key, is_gapless) for host, own in models.items()}
        return self.roll_out(found, staged, key, is_rollback)

    def roll_out(self, found, staged, key, is_rollback=False):
        memory = EdgeMemory(found, list(self.edges), [*self.sparks, *self.edges], list(staged))
        outset = Outset(found, staged, key_digest(key), list(self.edges), memory, is_rollback)
        self.found_keys = {
            host: spark.key() if found.sparks[host].key_digest else "" for host, spark in self.sparks.items()
        }
        self.promise.begin(found, outset.change.new)
        self.is_whole, self.faults = False, 0
        step = advance(course := rollout(outset))
        while isinstance(step, Step):
            if isinstance(step, Expand) and (gaps := re.match("Clients get 503 for (.+) until", step.notice)):
                self.promise.gaps |= {*gaps[1].split(", "), *outset.change.reversed().gaps()}
            outcomes = {host: self.attempt(step, host) for host in step.hosts}
            self.wake_one()
            self.look(step)
            step = advance(course, step, outcomes)
        return self.failed(step, found, is_rollback) if step.failed else self.ended(bool(staged))

    def ended(self, has_deployed):
        for spark in self.sparks.values():
            spark.history = spark.history.ended() if has_deployed else spark.history
            spark.pauses &= {one.name for one in spark.current}
        now = self.survey()
        self.promise.settle(now)
        if has_deployed:
            assert list(now.problems()) == []
            assert all(edge.engine_keys == now.key_digests for edge in self.edges.values()), "an old key still works"
            self.promise.handed_out = dict(self.edges["edge0"].client_keys)
            self.before_that = self.last_whole if self.last_whole != now.parts else None
            self.is_whole, self.last_whole = True, now.parts
        return "ended"

    def failed(self, ending, found, is_rollback):
        is_back = self.survey().parts == found.parts
        assert is_back or "Every Spark is back" not in ending.aftermath
        # Only a second fault may keep a change from being undone.
        assert is_back or self.faults > 1 or self.off, "a Spark has not gone back"
        assert (
            self.faults > 1 or self.off or [one.key() for one in self.sparks.values()] == list(self.found_keys.values())
        )
        if not is_back:
            self.last_whole = self.before_that = None
        elif not is_rollback:  # A rollback now finds the change undone. One that failed is tried again.
            self.before_that = None
        return "undone" if is_back else "not undone"

    # One host's part in a step.

    def attempt(self, step, host):
        fault = self.dice.choice(FAULTS) if self.dice.random() < self.fault_chance else ""
        if host in self.off or fault:
            self.seen[f"{type(step).__name__} {fault or 'off'}"] += 1
            self.faults += 1
        if host in self.off or fault == "lost before" or (fault == "fails" and not isinstance(step, Switch)):
            return {"failed": True, "is_lost": fault != "fails"}
        try:
            result = self.on_edge(step, host) if host in self.edges else self.on_spark(step, self.sparks[host], fault)
        except SparkedgeError:
            return {"failed": True}
        if fault == "lost after":
            self.off |= {host} if self.dice.random() < 0.5 else set()
            return {"failed": True, "is_lost": True}
        return result

    def on_edge(self, step, host):
        edge = self.edges[host]
        if isinstance(step, Expand) and step.needs_a_site and not edge.routes:
            return {}
        self.apply_keys(host)
        if not (isinstance(step, Contract) and step.keeps_routes):
            edge.routes, edge.engine_keys = step.routes, step.keys
        return {"heard": [one for one in self.edges if one not in self.off], "generation": host}

    def apply_keys(self, host):
        edge, heard = self.edges[host], [one for name, one in self.edges.items() if name not in self.off]
        before = edge.client_keys
        edge.settle_keys(self.clients, [one.keyring for one in heard if one.keyring], bool(self.off & set(self.edges)))
        self.promise.check_keys(edge, before, is_up_to_date=len(heard) == len(self.edges))

    def on_spark(self, step, spark, fault):
        if not isinstance(step, (Switch, SwitchBack)):
            return spark.report() if isinstance(step, Look) else {}
        new = {engine_of(one) for one in spark.target.releases} - {engine_of(one.id) for one in spark.current}
        spark.spoilt = set(self.dice.sample(sorted(new), 1) if fault == "fails" and new else ())
        for engine in spark.serving():
            spark.busy_until[engine.instance] = spark.clock.now + self.dice.choice([0, 1])
        spark.observe = lambda: self.look(step)
        try:
            spark.switch(step.history) if isinstance(step, Switch) else spark.switch_back(self.found_keys[spark.name])
        except Killed:  # and the switch with it, perhaps by a reboot
            spark.observe, spark.spoilt = lambda: None, set()
            if self.dice.random() < 0.5:
                spark.reboot()
            spark.fit(spark.current)
            spark.supervise()
            raise
        finally:
            spark.observe, spark.spoilt = lambda: None, set()
        return {}

    def wake_one(self):
        spark = self.dice.choice(list(self.sparks.values()))
        busy = {engine.name for engine in spark.engines()} | spark.pauses
        if asleep := [model for model in spark.current if model.on_demand and model.name not in busy]:
            spark.wake(self.dice.choice(asleep))

    def look(self, step):
        self.promise.check()
        if self.dice.random() < self.kill_chance:
            self.seen[f"{type(step).__name__} killed"] += 1
            raise Killed


def walk(seeds):
    """How often each operation, fault and outcome came up."""
    seen = Counter()
    for seed in seeds:
        try:
            world = World(seed)
            for _ in range(OPERATIONS):
                world.operate()
        except AssertionError as error:
            raise AssertionError(f"walk([{seed}]): {error}") from error
        seen += world.seen
    return seen


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    print(*(f"{times:8} {what}" for what, times in sorted(walk(range(first, first + count)).items())), sep="\n")
