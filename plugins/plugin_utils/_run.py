"""What the steps of one run have registered so far, on all hosts, as types."""

from __future__ import annotations

from dataclasses import fields
from functools import cached_property

from ..module_utils._shared.errors import SparkedgeError
from ..module_utils._shared.model.fleet import Deployment, Spark
from ..module_utils._shared.model.wire import Wire, digest
from ..module_utils._spark.agent.key import clean_key, key_digest
from ._rollout.memory import EdgeMemory
from ._rollout.outset import Outset, Staged
from ._task import Task

SETTINGS = "__sparkedge_settings"
SURVEY = "__sparkedge_survey"  # With IDENTITIES, the only one that holds keys.
PLAN = "__sparkedge_plan"
FOUND = "__sparkedge_found"
FABRIC = "__sparkedge_fabric"
IMAGES = "__sparkedge_images"
ROUTES = "__sparkedge_routes"
STAGED = "__sparkedge_staged"
IDENTITIES = "__sparkedge_identities"
STEP = "__sparkedge_step"
RESULT = "__sparkedge_result"  # for the very next task

_REPORT = [field.name for field in fields(Spark)]


class Run:
    def __init__(self, task: Task) -> None:
        self._task = task
        self.sparks: list[str] = task["spark_vllm_hosts"] or []
        self.edges: list[str] = task["spark_vllm_edge_hosts"] or []
        self.is_rollback = bool(task["__sparkedge_rolls_back"])
        self.uses_groups = bool(task["__sparkedge_uses_groups"])  # as our playbooks do, and a role alone does not

    @cached_property
    def survey(self) -> dict[str, Wire]:
        """This host's own, or on an edge that has made none, the one that began the run."""
        surveys = (self._task.of(host, SURVEY) for host in (self._task.host, *self.sparks, *self.edges))
        survey: Wire = next(filter(None, surveys), {})
        return {one["item"]: one for one in survey.get("results", ())}

    @cached_property
    def reports(self) -> dict[str, Wire]:
        """What each Spark serves, without its key. One that did not answer has nothing."""
        return {host: report_in(result) for host, result in self.survey.items()}

    @cached_property
    def found(self) -> Deployment:
        return Deployment.from_wire(self.reports)

    @property
    def mark(self) -> str:
        """Tells this run's results from those of a playbook that was imported before."""
        return digest(self._first("unused_key"))

    @property
    def found_keys(self) -> list[str]:
        stored = [one.get("key") for one in self.survey.values()]
        running = [key for one in self.survey.values() for key in one.get("running_keys", ())]
        return list(dict.fromkeys(filter(None, [*stored, *running])))

    @property
    def key(self) -> str:
        """The one that all Sparks are to have. A rollback keeps the one that they have."""
        found, given = next(iter(self.found_keys), ""), self._first("given_key")
        chosen = (found or given if self.is_rollback else given or found) or self._first("unused_key")
        return clean_key(chosen, "spark_vllm_api_key")

    @property
    def is_key_new(self) -> bool:
        return not (self._first("given_key") or self.found_keys)

    def keys_with(self, digests: list[str]) -> list[str]:
        known = {key_digest(key): key for key in (*self.found_keys, self.key)}
        return [known[one] for one in digests if one in known]

    @property
    def plan(self) -> Wire:
        if (plan := self._task[PLAN]) is None:
            raise SparkedgeError("The preflight finds what a release needs. Run again without skipping it.")
        return dict(plan)

    @cached_property
    def staged(self) -> dict[str, Wire]:
        results = self._task.results(STAGED, self.sparks)
        return {host: result for host, result in results.items() if result.get("mark") == self.mark}

    @property
    def has_edge_tag(self) -> bool:
        asked, skipped = set(self._task["ansible_run_tags"]), self._task["ansible_skip_tags"]
        return bool(asked & {"all", "edge_nginx"}) and "edge_nginx" not in skipped

    @cached_property
    def memory(self) -> EdgeMemory:
        return EdgeMemory(self.found, self.edges, self._task["groups"]["all"], list(self.staged))

    @cached_property
    def outset(self) -> Outset:
        edges = [host for host in self.edges if self.has_edge_tag and host in self._task["ansible_play_hosts_all"]]
        staged = {host: Staged.from_wire(result) for host, result in self.staged.items()}
        return Outset(self.found, staged, key_digest(self.key), edges, self.memory, self.is_rollback, self._task.is_dry)

    def _first(self, name: str) -> object:
        return next(filter(None, (one.get(name) for one in self.survey.values())), "")


def report_in(result: Wire) -> Wire:
    return {key: result[key] for key in _REPORT if key in result}
