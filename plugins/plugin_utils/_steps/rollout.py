"""Ansible's driver of the rollout. It names the next step for playbooks/tasks/step.yml, and keeps the outcomes."""

from __future__ import annotations

from ...module_utils._edge.site.settings import EXPAND, SETTLED, UNDO
from ...module_utils._shared.errors import SparkedgeError
from ...module_utils._shared.model.wire import Wire
from .._output import show, stats
from .._rollout.ending import Ending, after_a_rollback, through_an_edge, without_an_edge
from .._rollout.rollout import rollout
from .._rollout.steps import Contract, Expand, Results, Retire, Step, replay
from .._run import RESULT, STEP, Run, report_in
from .._task import Task

# All that the rollout reads of a result, beside a Spark's report.
KEPT = ("failed", "is_lost", "summary", "generation", "heard")


def begin(task: Task) -> Wire:
    return _following(task, [])


def go_on(task: Task) -> Wire:
    if not (last := task[STEP])["hosts"]:  # There was nothing to do.
        return dict(last)
    results = {host: task.of(host, RESULT) for host in last["hosts"] if host in task["ansible_play_hosts"]}
    if last["delegates"]:
        results = {one["item"]: one for loop in results.values() for one in loop.get("results", ())}
    outcomes = {host: _outcome(results.get(host)) for host in last["delegates"] or last["hosts"]}
    return _following(task, [*last["journal"], outcomes])


def end(task: Task) -> Wire:
    last = task[STEP]
    if error := last["errors"].get(task.host):
        raise SparkedgeError(error.strip())
    if lines := last["lines"].get(task.host):
        show("\n".join(lines))
    data = {name: {task.host: values[task.host]} for name, values in last["stats"].items() if task.host in values}
    return stats(**data)


def _outcome(result: Wire | None) -> Wire:
    if result is None or result.get("unreachable"):
        return {"failed": True, "is_lost": True}
    return {**report_in(result), **{key: result[key] for key in KEPT if key in result}}


def _following(task: Task, journal: list[Results]) -> Wire:
    run = Run(task)
    step = replay(rollout(run.outset), journal)
    if not isinstance(step, Step):
        return _closing(task, run, step)
    if isinstance(step, Expand) and step.notice:
        show(step.notice)
    role, tasks = step.tasks
    return {
        "title": f"{step.title}: {', '.join(step.hosts)}",
        "role": role,
        "tasks": tasks,
        "hosts": [task.host] if step.is_delegated else step.hosts,
        "delegates": step.hosts if step.is_delegated else [],
        "journal": journal,
        **_details(step),
    }


def _details(step: Step) -> Wire:
    if isinstance(step, Retire):
        return {"retirements": step.retirements}
    if isinstance(step, Expand):
        site = {"phase": EXPAND, "needs_a_site": step.needs_a_site}
    elif isinstance(step, Contract):
        site = {"phase": UNDO if step.undoes else SETTLED, "deployment": step.deployment}
        site["keep_backends"] = step.keeps_routes
    else:
        return {}
    return {"backends": [route.to_wire() for route in step.routes], "key_digests": step.keys, "site": site}


def _closing(task: Task, run: Run, ending: Ending) -> Wire:
    lines = {host: through_an_edge(result["summary"]) for host, result in ending.served.items()}
    if not (run.edges or ending.failed) and run.has_edge_tag:
        reports = {**run.reports, **ending.switched}
        lines = {host: without_an_edge(host, reports.get(host, {}).get("models", ())) for host in run.sparks}
    lines = {host: list(filter(None, [*own, run.found.pause_notice()])) for host, own in lines.items()}
    has_succeeded = bool(run.staged) and not ending.failed
    returned = {host: one["releases"] for host, one in run.staged.items() if run.is_rollback and has_succeeded}
    if returned:
        show(after_a_rollback(run.outset))
    summaries = {host: result["summary"] for host, result in ending.served.items()}
    errors = ending.errors(run.outset)
    return {
        "title": "Nothing to roll out",
        "hosts": [],
        "speakers": [*errors, *lines, *returned],
        "mark": run.mark,
        "for_the_lock": {
            "has_succeeded": has_succeeded,
            "edges": run.memory.to_remember(ending.served, ending.retired),
        },
        "errors": errors,
        "lines": lines,
        "stats": {"sparkedge_endpoint": summaries, "sparkedge_rollback": returned},
    }
