"""Sparks and edges as a run meets them. Their planning is imitated. The switch, the ports and the keys are real."""

from dataclasses import replace
from functools import cache

from ansible_collections.sparkedge.inference.plugins.module_utils._edge.identity import keys
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.site.settings import Client
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.site.variables import parse
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.entry import Entry
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.fleet import KnownEdges, Spark
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.history import History
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.key import key_digest
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.release import engine_of
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.state import Target
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.switch import interruptions, switch
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.deploy.ports import assign_ports
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.deploy.requests import needs_switch
from ansible_collections.sparkedge.inference.plugins.plugin_utils._rollout.outset import Staged
from tests.simulation.inventory import MODELS, release_of, replica_of
from tests.simulation.spark import SETTINGS, SimulatedSpark


@cache
def with_room_for(engines):
    return replace(SETTINGS, budgets_gib=engines)


class SparkHost(SimulatedSpark):
    """It has room for its resident models and one that runs on demand, and for a second engine of each."""

    def __init__(self, name):
        super().__init__(key="")
        self.name, self.address, self.models, self.history = name, None, {}, History()
        self.target = self.staged_key = self.before = None

    @property
    def current(self):
        return [self.models[release] for release in self._state.current]

    def survey(self):
        return Spark(
            self.address,
            models=[replica_of(one, one.name in self.pauses) for one in self.current],
            key_digest=key_digest(self._key) if self._key else None,
            running_digests=[engine.key_digest for engine in self.engines()],
            history=self.history,
            edges=KnownEdges([]),
        )

    def report(self):
        """The same as a module returns it."""
        spark = self.survey()
        return {**vars(spark), "models": list(map(vars, spark.models)), "history": spark.history.to_wire(), "edges": {}}

    def plan(self, asked):
        """An engine of 0.1.0 stays only while nothing changes but a name that it has."""
        current = {one.name: one for one in self.current}
        kept = {name: one.port for name, one in current.items()}
        ports = assign_ports([Entry(one.name, port=one.port) for one in asked], kept, (), kept.values())
        planned = []
        for model in (replace(one, port=ports[one.name], engine_names=None) for one in asked):
            old = current.get(model.name)
            stays = old and (old.version, old.port) == (model.version, model.port)
            if stays and old.engine_names is not None and set(model.aliases) <= set(old.engine_names):
                model = replace(model, engine_names=old.engine_names)
            if model.name in self.pauses and not (old and engine_of(old.id) == engine_of(model.id)):
                raise SparkedgeError("Run resume.yml first.")
            planned.append(model)
        return planned

    def stage(self, models, key, is_gapless):
        releases, is_new = self.fit(models), self.address is None
        self.address, self.staged_key, self._key = self.name, key, self._key or key
        self.target = Target([release.id for release in releases], list(MODELS) if is_gapless else [])
        if is_needed := needs_switch(self, self.target, releases, key):
            self.before = self.state()
        interrupted = interruptions(self, releases, key, self.target.gapless)
        return Staged(
            self.name, [replica_of(one, one.name in self.pauses) for one in models], interrupted, is_needed, is_new
        )

    def fit(self, models):
        self.models.update({model.id: model for model in models})
        self.releases.update({model.id: release_of(model) for model in models})
        self.settings = with_room_for(1 + sum(not model.on_demand for model in models))
        return [self.releases[model.id] for model in models]

    def switch(self, history):
        self.history = history
        self.fit([self.models[one] for one in self.target.releases])
        switch(self, self.target, self.staged_key)

    def switch_back(self, key):
        if self.before is None:
            raise SparkedgeError("before.json is missing or damaged.")
        self.fit([self.models[one] for one in self.before.current])
        switch(self, Target(self.before.current, self.target.gapless), key or self._key, self.before)

    def wake(self, model):
        self.wishes.add(model.name)
        for _ in range(4):
            self.supervise(pause=60)
            if model.name in [engine.name for engine in self.serving()]:
                return
        raise AssertionError(f"{model.name} does not wake")


@cache
def settings_for(names):
    """With no names, edge_nginx_clients is not set."""
    settings = parse({"domain": "edge.test", "engine_key": "sk-engine", "makes_first_key": True})
    return replace(settings, named_clients=tuple(Client(name, "") for name in names), keeps_clients=not names)


class EdgeHost:
    def __init__(self):
        self.routes, self.engine_keys, self.keyring = [], [], None

    @property
    def client_keys(self):
        return self.keyring.made if self.keyring else {}

    def settle_keys(self, names, others, is_one_silent):
        if is_one_silent and not (self.keyring or others):
            raise SparkedgeError("This edge has no keys yet, and another cannot be asked.")
        self.keyring, _ = keys.settled(self.keyring, others, settings_for(names))

    def restore(self, backup):
        self.keyring = keys.restored(self.keyring, [backup])
