"""One Spark's switch, its proof and its way back."""

from __future__ import annotations

from ...module_utils._shared.coerce import as_int
from ...module_utils._shared.model.wire import Wire
from .._output import show, stats
from .._rollout.ending import after_a_rollback
from .._run import RESULT, Run
from .._task import Task


def replace(task: Task) -> Wire:
    run = Run(task)
    history = run.outset.history.to_wire()
    return task.on_spark("deploy.requests.switch_to_staged", history=history, is_rollback=run.is_rollback)


def prove(task: Task) -> Wire:
    run, timeout = Run(task), as_int(task["spark_vllm_gate_seconds"], "spark_vllm_gate_seconds")
    address, models = run.staged[task.host]["address"], task[RESULT]["models"]
    return task.on_spark("deploy.proof.prove", address=address, models=models, api_key=run.key, timeout=timeout)


def undo(task: Task) -> Wire:
    return task.on_spark("deploy.requests.switch_back", api_key=Run(task).survey[task.host].get("key", ""))


def tell_of_rollback(task: Task) -> Wire:
    run = Run(task)
    show(after_a_rollback(run.outset))
    return stats(sparkedge_rollback={task.host: run.staged[task.host]["releases"]})
