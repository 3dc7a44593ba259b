"""A Spark in memory, for the real switch and the real supervisor. contract.py keeps it true to a real one."""

from dataclasses import replace

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.entry import Entry
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.planned import Image, Weights
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.engine import (
    DRAINING,
    FAILED,
    SERVING,
    STARTING,
    Engine,
)
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.host import Host
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.key import key_digest
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.release import Release, engine_of
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.room import Awake
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.settings import Settings
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.state import State, Target
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.supervisor import Supervisor
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.switch import switch
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.wake_server import Wishes

START_SECONDS = 20
SETTINGS = Settings(
    address="192.0.2.1",
    gpu=True,
    unified_memory=True,
    floor_gib=0,
    drain_seconds=30,
    memory_wait_seconds=1,
    start_seconds=60,
    gate_seconds=60,
    hang_seconds=300,
    restart_limit=3,
    restart_delay_seconds=30,
    budgets_gib=100,
)


def make_release(release_id, port=8000, budget_gib=1, **keys):
    entry, image = Entry(release_id.rpartition("-")[0], **keys), Image("", "", [])
    return Release(release_id, entry, Weights("", {}, 1), image, "", port, {}, 1, budget_gib)


def _copy(state):
    """Its lists are replaced, and never changed in place."""
    return State(**{**vars(state), "history": dict(state.history), "failures": dict(state.failures)})


class Clock:
    now = 1e9

    def time(self):
        return self.now

    monotonic = time

    def sleep(self, seconds):
        self.now += seconds


class SimulatedSpark(Host):
    """It fails a test that takes a port twice, overfills its memory or cuts a request off."""

    def __init__(self, key="key", memory_gib=100):
        self.settings, self.clock, self.memory_gib = SETTINGS, Clock(), memory_gib
        self.releases, self.pauses, self.incidents, self.starts = {}, set(), [], []
        self.spoilt, self.incomplete = set(), set()  # releases that fail their gate, and that lack their weights
        self.observe = lambda: None  # called whenever clients could notice something
        self._state, self._key, self._probation = State(), key, {}
        self.reboot()

    # What a test does to it.

    def reboot(self):
        self.running, self.busy_until, self.used_at = {}, {}, {}
        self.wishes = Wishes()
        self.supervisor = Supervisor(self.wishes)

    def deploy(self, *releases, gapless=(), key=None):
        self.releases.update({release.id: release for release in releases})
        switch(self, Target([release.id for release in releases], list(gapless)), key or self._key)

    def supervise(self, seconds=0, pause=3):
        deadline = self.clock.now + seconds
        while self.clock.now <= deadline:
            self.supervisor.step(self)
            self.clock.sleep(pause)

    def crash(self, model):
        """As the monitor leaves it."""
        for engine in [engine for engine in self.engines() if engine.name == model]:
            self.running[engine.instance] = replace(engine, stage=FAILED)

    def request(self, model, seconds=0):
        (engine,) = (engine for engine in self.serving() if engine.name == model)
        self.busy_until[engine.instance] = self.used_at[model] = self.clock.now + seconds

    def serving(self):
        return [engine for engine in self.running.values() if engine.stage == SERVING]

    # Host

    def release(self, release_id):
        return self.releases[release_id]

    def state(self):
        return _copy(self._state)

    def save(self, state):
        self._state = _copy(state)

    def key(self):
        return self._key

    def save_key(self, key):
        self._key = key

    def probation(self):
        return self._probation

    def save_probation(self, began):
        self._probation = dict(began)

    def is_paused(self, model):
        return model in self.pauses

    def engines(self):
        return list(self.running.values())

    def is_alive(self, engine):
        return engine.instance in self.running and self.running[engine.instance].stage != FAILED

    def has_requests(self, engine):
        return self.clock.now < self.busy_until.get(engine.instance, 0)

    def use_of(self, engine):
        served = self.clock.now - engine.since - START_SECONDS
        unused = min(served, max(0, self.clock.now - self.used_at.get(engine.name, 0)))
        return Awake(engine, self.release(engine.release).budget_gib, unused, served, START_SECONDS)

    def has_room(self, release):
        held = sum(self.release(one.release).budget_gib for one in self.engines() if self.is_alive(one))
        return held + release.budget_gib <= self.memory_gib

    def lacks(self, release):
        return "its weights" if release.id in self.incomplete else ""

    def start(self, release, port, key, is_trial=False):
        assert port not in [engine.port for engine in self.engines()], "its neighbour has that port"
        assert self.has_room(release), "the host would freeze"
        stage = STARTING if is_trial else SERVING
        engine = Engine(release.name, port, release.id, key_digest(key), stage, self.clock.now)
        self.starts.append(release.id)
        self.clock.sleep(START_SECONDS)
        if engine_of(release.id) in self.spoilt:
            raise SparkedgeError(f"{release.name} failed at 'gate'.")
        self.running[engine.instance] = engine
        self.observe()
        return engine

    def close_port(self, engine):
        if self.is_alive(engine):
            self.running[engine.instance] = replace(engine, stage=DRAINING)
        self.observe()

    def stop(self, engine):
        assert not (self.is_alive(engine) and self.has_requests(engine)), "a request is cut off"
        assert self.running.pop(engine.instance).stage != SERVING, "its port is still open"

    def remove_strays(self):
        pass

    def say(self, text):
        pass

    def record(self, kind, subject, summary, **details):
        self.incidents.append(kind)
