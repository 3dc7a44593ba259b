"""The survey of the Sparks, and the lock that lets one run at a time change them. Each is delegated to its item."""

from __future__ import annotations

import secrets

from ...module_utils._shared.errors import SparkedgeError
from ...module_utils._shared.model.wire import Wire
from .._run import RESULT, SETTINGS, STEP, SURVEY, Run
from .._runs import describe, has_ended
from .._task import Task


def take(task: Task) -> Wire:
    # In a loop, the registered variable is the last item's result. So the run that has the first Spark gets them all.
    if holder := (task[SURVEY] or {}).get("locked_by"):
        return {"locked_by": holder}
    # A run that works on one Spark lets its lock on the others lapse, so it is dead only if all have.
    watched = [one for one in task.items(RESULT) if "is_alive" in one]
    dead = [] if any(one["is_alive"] for one in watched) else [one["locked_by"] for one in watched]
    result = task.on_spark("deploy.survey.take_lock", dead_runs=dead, take_over=_take_over(task))
    if (holder := result.get("locked_by")) and has_ended(holder):
        result = task.on_spark("deploy.survey.take_lock", dead_runs=[holder], take_over=_take_over(task))
    # Only a run that deploys needs the Vault's password for it.
    given = task["spark_vllm_api_key"] if task[SETTINGS] and task.text("spark_vllm_api_key") else ""
    return {**result, "given_key": given, "unused_key": f"sk-{secrets.token_hex(32)}"}


def watch(task: Task) -> Wire:
    return task.on_spark("deploy.lock.watch_lock")


def refuse(task: Task) -> Wire:
    for holder in filter(None, (one.get("locked_by") for one in task.items(SURVEY))):
        raise SparkedgeError(
            f"Another run is changing these Sparks: {describe(holder)}. This one has changed nothing. "
            "Run it again when the other has ended."
        )
    return {}


def release(task: Task) -> Wire:
    run, step = Run(task), task[STEP] or {}
    if task.is_dry or task["item"] not in run.found.sparks:
        return {}
    has_succeeded = bool(run.staged) and set(run.staged) <= set(task["ansible_play_hosts"])
    ending = step["for_the_lock"] if step.get("mark") == run.mark else {"has_succeeded": has_succeeded, "edges": None}
    return task.on_spark("deploy.lock.release_lock", **ending)


def survey(task: Task) -> Wire:
    return task.on_spark("deploy.survey.survey", reveal_key=True, take_over=_take_over(task))


def look(task: Task) -> Wire:
    """A survey that holds no key."""
    return task.on_spark("deploy.survey.survey")


def discover(task: Task) -> Wire:
    run, planned = Run(task), task["spark_vllm_planned_backends"]
    # In check mode no Spark has switched, so the plan says what they would serve.
    backends = planned if planned is not None and task.is_dry else [route.to_wire() for route in run.found.routes()]
    return {"backends": backends, "key": next(iter(run.found_keys), ""), "silent": run.found.silent}


def _take_over(task: Task) -> str:
    return str(task.setting_of(task["item"], "spark_vllm_take_over") or "")
