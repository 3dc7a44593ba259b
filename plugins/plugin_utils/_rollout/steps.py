"""The kinds of step in a rollout, and how a driver goes from one to the next."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Mapping
from dataclasses import dataclass
from typing import ClassVar, TypeVar

from ...module_utils._shared.model.fleet import Deployment, Route
from ...module_utils._shared.model.history import History, Record
from ...module_utils._shared.model.wire import Wire

Results = dict[str, Wire]  # by host
End = TypeVar("End")


@dataclass(frozen=True)
class Step:
    hosts: list[str]  # with none, there is nothing to do

    title: ClassVar[str]
    tasks: ClassVar[tuple[str, str]]  # the role, and its file
    is_delegated: ClassVar[bool] = False  # as its hosts may be outside the play


@dataclass(frozen=True)
class Expand(Step):
    """The edges get routes that are right whichever Sparks have switched, and every key that an engine may have."""

    routes: list[Route]
    keys: list[str]  # their digests
    notice: str = ""
    needs_a_site: bool = False  # an edge that has none yet is left alone

    title, tasks = "Ready the edge for the change", ("edge_nginx", "main")


@dataclass(frozen=True)
class Switch(Step):
    history: History

    title, tasks = "Switch one Spark", ("spark_vllm", "replace")


class Prove(Step):
    title, tasks = "Prove the path", ("spark_vllm", "prove")


@dataclass(frozen=True)
class Contract(Step):
    """The edges get one deployment's routes and keys alone."""

    routes: list[Route]
    keys: list[str]
    deployment: str
    keeps_routes: bool  # with a Spark that does not answer, an edge keeps those that it has
    undoes: bool

    title, tasks = "Publish the endpoint", ("edge_nginx", "main")

    @classmethod
    def to(cls, edges: list[str], deployment: Deployment, keys: list[str], undoes: bool = False) -> Contract:
        return cls(edges, deployment.routes(), keys, Record(deployment.parts).id, bool(deployment.silent), undoes)


@dataclass(frozen=True)
class Retire(Step):
    retirements: Mapping[str, Wire]

    title, tasks, is_delegated = "Take the site off the hosts that are edges no more", ("edge_nginx", "retire"), True


class SwitchBack(Step):
    title, tasks = "Switch one Spark back", ("spark_vllm", "undo")


class Look(Step):
    title, tasks, is_delegated = "See what serves now", ("spark_vllm", "look"), True


class StepFailed(Exception):
    def __init__(self, step: Step, outcomes: Results) -> None:
        self.step = step
        self.hosts = [host for host in step.hosts if outcomes[host].get("failed")]
        self.lost = [host for host in self.hosts if outcomes[host].get("is_lost")]
        self.results = {host: result for host, result in outcomes.items() if host not in self.hosts}


def advance(
    course: Generator[Step, Results, End], step: Step | None = None, outcomes: Results | None = None
) -> Step | End:
    """The next step that has work to do, or the end, once `step` has had these outcomes."""
    try:
        if step is None or outcomes is None:
            following = next(course)
        elif (failure := StepFailed(step, outcomes)).hosts:
            following = course.throw(failure)
        else:
            following = course.send(outcomes)
        while not following.hosts:
            following = course.send({})
    except StopIteration as stop:
        end: End = stop.value
        return end
    return following


def replay(course: Generator[Step, Results, End], journal: Iterable[Results]) -> Step | End:
    """Ansible keeps nothing alive between tasks, so each goes through the outcomes so far."""
    step = advance(course)
    for outcomes in journal:
        assert isinstance(step, Step)
        step = advance(course, step, outcomes)
    return step
