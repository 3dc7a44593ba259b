"""An operator who changes the fleet at random, and notes what was promised to the clients meanwhile."""

import copy
import functools
import json
import os
import random
import re
import signal
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from lab import commands, scenario
from lab.system import CHECKOUT
from lab.topology import HOSTS

HERE = Path(__file__).parent
PORTS = [port + standby for port in (*range(8000, 8005), *range(8010, 8014)) for standby in (0, 10000)]
MODELS = ("first", "second", "third", "fourth")
ALIAS = "default"
ALICE, LIMITED = "sk-alice-only-for-the-lab", "sk-limited-only-for-the-lab"


@dataclass
class Period:
    """From one run's start to the next's."""

    label: str
    began: float
    deployments: list  # each one's model by public name: the last that served whole, and all that were begun since
    gaps: set = field(default_factory=set)
    bars_limited: bool = False  # the limit follows the inventory, though the alias stays where a rollback left it

    def breach(self, request):
        name, status = request["name"], request["status"]
        allowed = {names.get(name) for names in self.deployments}
        if status == 200:
            return request["model"] not in allowed
        if status == 404 and request["key"] == LIMITED and self.bars_limited:
            return False
        if None in allowed:  # It is coming or going, or was never there.
            return status not in ((404,) if allowed == {None} else (404, 503))
        return not (status == 503 and request["retry_after"] and name in self.gaps)


class Walk:
    def __init__(self, inventory, machines, dice):
        self._inventory, self._machines, self._dice = inventory, machines, dice
        self._sparks = list(machines)
        self._models, self._earlier, self._settings = self._observe(), None, {}
        self.periods = [Period("before", time.time(), [public_names(self._models)])]

    def change(self, kind, fails_on=None, cut_at=None):
        """One run of site.yml. `fails_on` names a Spark on which a new engine cannot start."""
        models, settings = copy.deepcopy(self._models), dict(self._settings)
        getattr(self, f"_{kind}")(models, settings)
        asked = copy.deepcopy(models)
        if fails_on:
            asked[fails_on][0]["env"] = {"STANDIN_FAULT": "exit=0"}
        before = self._releases()
        run = self._play(f"{kind}, failing on {fails_on}" if fails_on else kind, "site.yml", asked, settings, cut_at)
        if run.status == -signal.SIGKILL:
            self._recover(models, settings)
        elif fails_on:
            assert run.status != 0 and "Every Spark is back" in run.text, run.output[-6000:]
            assert self._releases() == before
            self._earlier = self._models  # A rollback now finds the change undone.
            self._settle(self._models)
        else:
            assert run.status == 0, run.output[-6000:]
            self._accept(run, models, settings)

    def roll_back(self, cut_at=None):
        if self._earlier is None:
            return self.change("update", cut_at=cut_at)
        models, left = self._earlier, self._models
        # The inventory stays as it is, with the names and the limit of the deployment that is left.
        run = self._play("rollback", "playbooks/rollback.yml", left, self._settings, cut_at, becomes=models)
        if run.status == -signal.SIGKILL:
            time.sleep(self._dice.uniform(2, 5))
            if (
                self._history()[0]["is_returning"]
                or _engines(self._observe()) != _engines(models)
                or self._begins_with_a_failure()
            ):
                run = self._play("again", "playbooks/rollback.yml", left, self._settings, None, becomes=models)
            else:  # It had ended, or had nothing to do.
                run = scenario.Run(0, "")
        assert run.status == 0, run.output[-6000:]
        self._models, self._earlier = models, left if left != models else None
        return self._settle(models)

    def breaches(self, requests):
        """A request that spans two periods keeps the promise if it keeps either's."""
        ends = [*(period.began for period in self.periods[1:]), float("inf")]
        for request in requests:
            spanned = [
                one for one, end in zip(self.periods, ends) if one.began <= request["ended"] and request["began"] <= end
            ]
            if spanned and all(period.breach(request) for period in spanned):
                yield {**request, "during": spanned[0].label, "after_s": round(request["began"] - spanned[0].began, 1)}

    def _recover(self, models, settings):
        """The run was killed. Clients go on for a moment with no controller, and then the operator runs it again."""
        time.sleep(self._dice.uniform(0, 5))
        run = self._play("again", "site.yml", models, settings, None)
        assert run.status == 0, run.output[-6000:]
        self._accept(run, models, settings)

    def _accept(self, run, models, settings):
        limit = public_names(models)[ALIAS]
        if "was rolled back from" in run.text:
            models = self._observe()
            self.periods[-1].deployments.append(public_names(models))
        bars_limited = public_names(models).get(ALIAS) != limit
        self.periods[-1].bars_limited |= bars_limited
        if _engines(models) != _engines(self._models):
            self._earlier = self._models
        elif self._earlier is self._models:
            self._earlier = None
        self._models, self._settings = models, settings
        self._settle(models)
        self.periods[-1].bars_limited = bars_limited

    def _settle(self, models):
        assert _engines(self._observe()) == _engines(models)
        last = self.periods[-1]
        self.periods.append(
            Period(f"after {last.label}", time.time(), [public_names(models)], set(), last.bars_limited)
        )
        time.sleep(1.5)  # Every user asks at least once.

    def _play(self, label, playbook, models, settings, cut_at, becomes=None):
        last = self.periods[-1]
        deployments = [*last.deployments, public_names(becomes or models)]
        period = Period(label, time.time(), deployments, set(last.gaps), last.bars_limited)
        self.periods.append(period)
        variables = {"soak_models": models, "soak_limit": public_names(models)[ALIAS], **settings}
        gapless = self._dice.random() < 0.5
        run = run_playbook(self._inventory, playbook, {**variables, "spark_vllm_gapless": gapless}, cut_at)
        for names in re.findall("Clients get 503 for (.+?) until", run.text):
            period.gaps.update(names.split(", "))
        outcome = "killed" if run.status == -signal.SIGKILL else f"exit {run.status}"
        print(f"{label}: {outcome} after {time.time() - period.began:.0f} s, gaps {sorted(period.gaps)}", flush=True)
        return run

    def _begins_with_a_failure(self):
        """Whether the history still begins with a change that failed."""
        latest, *earlier = self._history()
        parts = {host: sorted(own[0]) for host, own in self._releases()[1].items()}
        return parts != latest["parts"] or latest["id"] in [record["id"] for record in earlier[:1]]

    def _history(self):
        copies = [
            json.loads(one.file("/var/lib/sparkedge/deployments.json").content) for one in self._machines.values()
        ]
        return max(copies, key=lambda one: one["number"])["deployments"]

    def _releases(self):
        states = {
            host: json.loads(one.file("/var/lib/sparkedge/state.json").content) for host, one in self._machines.items()
        }
        keys = [one.file("/etc/sparkedge/.env").content for one in self._machines.values()]
        return keys, {host: (state["current"], state["last_good"]) for host, state in states.items()}

    def _observe(self):
        def entry(host, release_id):
            path = f"/var/lib/sparkedge/releases/{release_id}/release.json"
            stored = json.loads(self._machines[host].file(path).content)["entry"]
            aliases = [name for name in stored["served_names"] if name == ALIAS]
            return {
                "name": stored["name"],
                "aliases": aliases,
                **{key: stored[key] for key in ("env", "port", "on_demand")},
            }

        return {host: [entry(host, one) for one in current] for host, (current, _) in self._releases()[1].items()}

    def _some_model(self, models):
        return self._dice.choice(sorted(set(public_names(models).values())))

    def _unused_name(self, models):
        return self._dice.choice([name for name in MODELS if name not in public_names(models)])

    def _mark(self):
        return f"{self._dice.getrandbits(64):016x}"

    def _update(self, models, settings):
        _set(models, self._some_model(models), env={"MARK": self._mark()})

    def _add(self, models, settings):
        if len(set(public_names(models).values())) == len(MODELS) - 1:
            return self._remove(models, settings)
        entry = {
            "name": self._unused_name(models),
            "aliases": [],
            "env": {"MARK": self._mark()},
            "port": None,
            "on_demand": False,
        }
        for host in self._dice.sample(self._sparks, self._dice.randint(1, 2)):
            models[host].append(dict(entry))
        return None

    def _remove(self, models, settings):
        spare = [name for name in MODELS if all(any(one["name"] != name for one in own) for own in models.values())]
        if not (spare := [name for name in spare if name in public_names(models)]):
            return self._add(models, settings)
        name = self._dice.choice(spare)
        for own in models.values():
            own[:] = [entry for entry in own if entry["name"] != name]
        if ALIAS not in public_names(models):
            _set(models, self._some_model(models), aliases=[ALIAS])
        return None

    def _rename(self, models, settings):
        _set(models, public_names(models)[ALIAS], name=self._unused_name(models), env={"MARK": self._mark()}, port=None)

    def _reorder(self, models, settings):
        for own in models.values():
            own.reverse()

    def _move_alias(self, models, settings):
        owner = public_names(models)[ALIAS]
        if not (others := sorted(set(public_names(models).values()) - {owner})):
            return self._add(models, settings)
        _set(models, owner, aliases=[])
        return _set(models, self._dice.choice(others), aliases=[ALIAS])

    def _move_port(self, models, settings):
        taken = {entry["port"] for own in models.values() for entry in own}
        _set(
            models,
            self._some_model(models),
            port=self._dice.choice([one for one in range(8010, 8014) if one not in taken]),
        )

    def _on_demand(self, models, settings):
        name = self._some_model(models)
        sleeps = any(entry["on_demand"] for own in models.values() for entry in own if entry["name"] == name)
        _set(models, name, on_demand=not sleeps)

    def _change_key(self, models, settings):
        settings["spark_vllm_api_key"] = f"sk-engine-{self._mark()}"


def run_playbook(inventory, playbook, variables, cut_at):
    """With `cut_at`, the run is killed so many seconds after it has printed a text."""
    if not cut_at:
        return scenario.play(inventory, playbook, fails=None, **variables)
    with subprocess.Popen(
        commands.playbook([playbook, f"--extra-vars={json.dumps(variables)}"], inventory),
        cwd=CHECKOUT,
        env={**os.environ, **commands.ansible_environment(), "ANSIBLE_FORCE_COLOR": "0", "PYTHONUNBUFFERED": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as controller:

        def kill():
            # Ansible's workers have sessions of their own.
            workers = subprocess.getoutput(f"pgrep --parent {controller.pid}").split()
            for process in (controller.pid, *map(int, workers)):
                with suppress(ProcessLookupError):
                    os.killpg(process, signal.SIGKILL)

        killer, lines = threading.Timer(cut_at[1], kill), []
        for line in controller.stdout:
            lines.append(line)
            if cut_at[0] in line and killer.ident is None:
                killer.start()
        killer.cancel()
    return scenario.Run(controller.returncode, "".join(lines))


def public_names(models):
    return {name: one["name"] for own in models.values() for one in own for name in (one["name"], *one["aliases"])}


def _engines(models):
    return {host: sorted(own, key=lambda entry: entry["name"]) for host, own in models.items()}


def _set(models, model, **changes):
    for entry in (entry for own in models.values() for entry in own if entry["name"] == model):
        entry.update(changes)


@pytest.fixture
def play_and_kill(inventory):
    return functools.partial(run_playbook, inventory)


@pytest.fixture
def watched(inventory, groups, machine, client, capsys):
    """A walk with users on every name and a stranger at every port. It fails if the promise was broken."""

    def say(line):
        with capsys.disabled():  # pytest shows nothing of a test that passes
            print(f"\n{line}")

    @contextmanager
    def watch(seed):
        say(f"SOAK_SEED={seed}")
        walk = Walk(inventory, {host: machine(host) for host in groups["spark"]}, random.Random(seed))
        asking = [f"{LIMITED}:{ALIAS}", *(f"{ALICE}:{name}" for name in (*MODELS, ALIAS, "nobody"))]
        users = client.start("python3", "-c", (HERE / "users.py").read_text(), *asking)
        requests = []
        reader = threading.Thread(target=lambda: requests.extend(map(json.loads, users.stdout)))
        reader.start()
        doors = [f"{HOSTS[host].address()}:{port}" for host in groups["spark"] for port in PORTS]
        knocking = commands.on_host(HOSTS["mirror"], ["python3", "-c", (HERE / "stranger.py").read_text(), *doors])
        stranger = subprocess.Popen(knocking, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        try:
            yield walk
        finally:
            users.stdin.close()
            reader.join(120)
            users.wait(10)
            knocked = json.loads(stranger.communicate("", timeout=120)[0])
            breaches = list(walk.breaches(requests))
            answered = sum(request["status"] == 200 for request in requests)
            say(f"SOAK_SEED={seed}: {len(requests)} requests, {answered} answered, {len(breaches)} broke the promise")
            print(*breaches[:: max(1, len(breaches) // 20)], sep="\n")
        assert len(breaches) == 0
        assert answered > 100
        assert knocked["knocks"] > 100 and knocked["opened"] == []
        assert "on every host" in scenario.play(inventory, "playbooks/status.yml").text

    return watch
