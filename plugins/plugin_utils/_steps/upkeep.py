"""A Spark's pause, logs, pruning and teardown."""

from __future__ import annotations

from ...module_utils._shared.model.wire import Wire
from .._output import show, stats
from .._run import FOUND, Run
from .._settings.variables import unit_files
from .._task import Task


def pause(task: Task) -> Wire:
    return task.on_spark("deploy.pausing.pause", model=_chosen_model(task), notice=task["spark_vllm_pause_message"])


def resume(task: Task) -> Wire:
    return task.on_spark("deploy.pausing.resume", model=_chosen_model(task))


def settle(task: Task) -> Wire:
    if task.is_dry:
        return {}
    expected_gib = (task[FOUND] or {}).get("expected_gib", 0)
    return task.on_spark("deploy.pausing.settle", model=_chosen_model(task), expected_gib=expected_gib)


def show_logs(task: Task) -> Wire:
    logs = task.module("spark_logs", model=task["spark_vllm_logs_model"], lines=task["spark_vllm_logs_lines"])
    show(f"{task.host}\n{logs['report']}")
    return {}


def prune(task: Task) -> Wire:
    result = task.on_spark("deploy.cleanup.give_space_back", cache_dir=task["spark_vllm_cache_dir"])
    show("\n".join(f"[{task.host}] {line}" for line in result["removed"] or ["Nothing is unused."]))
    return result


def tear_down(task: Task) -> Wire:
    cache_dir, weights = task["spark_vllm_cache_dir"], task.flag("spark_vllm_remove_weights")
    units = list(unit_files("spark_vllm"))
    result = task.on_spark("deploy.cleanup.give_host_back", cache_dir=cache_dir, remove_weights=weights, units=units)
    return {**result, **stats(sparkedge_teardown={task.host: {"weights_removed": weights}})}


def _chosen_model(task: Task) -> str:
    if model := task.text("spark_vllm_pause_model"):
        Run(task).found.check_deployed(model)
    return model
