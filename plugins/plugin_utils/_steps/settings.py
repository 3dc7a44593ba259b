"""The inventory and the roles' variables, checked before any host is asked."""

from __future__ import annotations

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ...module_utils._shared.errors import SparkedgeError
from ...module_utils._shared.model.fleet import Deployment
from ...module_utils._shared.model.wire import Wire
from .._output import warn
from .._run import Run
from .._settings.profiles import read_entries
from .._settings.variables import check_groups, options_of, unknown_variables
from .._task import Task


def check_inventory(task: Task) -> Wire:
    warn_of_unknown_variables(task)
    check_groups(task["groups"])
    return {}


def need_an_edge(task: Task, because: str) -> Wire:
    if not task["groups"].get("edge"):
        raise SparkedgeError(f"The inventory has no group `edge` with a host in it, and only an edge {because}.")
    return {}


def read(task: Task) -> Wire:
    """The models to deploy. A rollback has those of stored releases instead."""
    run = Run(task)
    warn_of_unknown_variables(task)
    if run.uses_groups:
        check_groups(task["groups"])
    if run.is_rollback:
        return {"entries": []}
    if "spark_vllm_models" not in task.names:
        raise SparkedgeError("Set spark_vllm_models, as in [{name: qwen36, profile: qwen3.6-35b-a3b-nvfp4}].")
    return {"entries": entries(task)}


def entries(task: Task) -> list[Wire]:
    # Ansible's own check of a role's arguments would print the whole spec around a mistake.
    types = {name: {"type": one["type"]} for name, one in options_of("spark_vllm").items() if not one.get("no_log")}
    given = {name: task[name] for name in types if task[name] is not None}
    if errors := ArgumentSpecValidator(types).validate(given).error_messages:
        raise SparkedgeError(" ".join(errors))
    found, run = read_entries(task["spark_vllm_models"], task["spark_vllm_profile_dirs"]), Run(task)
    # Each Spark passes over an entry that does not name it, so one that names none would run nowhere.
    for entry in (entry for entry in found if entry.enabled and run.uses_groups and run.sparks):
        Deployment(run.sparks, {}).ranked(entry)
    return [entry.to_wire() for entry in found]


def warn_of_unknown_variables(task: Task) -> None:
    for warning in unknown_variables(task.names):
        warn(warning)
