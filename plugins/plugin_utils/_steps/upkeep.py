"""A Spark's pause, logs, pruning and teardown."""

from __future__ import annotations

from typing import NoReturn

from ...module_utils._shared.errors import SparkedgeError
from ...module_utils._shared.model.wire import Wire
from .._output import show, stats
from .._run import FOUND, RESULT, Run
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


def read_logs(task: Task) -> Wire:
    model, lines = task["spark_vllm_logs_model"], task["spark_vllm_logs_lines"]
    return task.module("spark_logs", model=model, lines=lines, failed=task.flag("spark_vllm_logs_failed"))


def show_logs(task: Task) -> Wire:
    model, found = task.text("spark_vllm_logs_model"), task.results(RESULT)
    names = list(dict.fromkeys(name for one in found.values() for name in one["names"]))
    if model and model not in names:
        raise SparkedgeError(f"No model '{model}' is deployed. The names are: {', '.join(names) or 'none'}.")
    if task[RESULT]["logs"] or not model:
        show(f"{task.host}\n{task[RESULT]['report']}")
    return {}


def follow_logs(task: Task) -> NoReturn:
    model, news = task.text("spark_vllm_logs_model"), task[RESULT]
    source = f"[{task.host}] " if len(task["ansible_play_hosts"]) > 1 else ""
    while True:
        news = task.on_spark("deploy.logs.follow", model=model, since=news["until"])
        if news["lines"]:
            show("\n".join(source + line for line in news["lines"]))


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
