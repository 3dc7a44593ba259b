"""The memory forecast. It works with a Spark, with an inventory alone, and with neither."""

from __future__ import annotations

from dataclasses import asdict

from ...module_utils._shared.budget.budget import assess, read_model, read_pool
from ...module_utils._shared.budget.geometry import unmeasured, with_geometry
from ...module_utils._shared.budget.pool import Pool
from ...module_utils._shared.budget.report import wrap
from ...module_utils._shared.model.entry import Entry
from ...module_utils._shared.model.flags import GB10_GIB
from ...module_utils._shared.model.wire import Wire
from .._output import show, stats
from .._run import FOUND, PLAN, SETTINGS, Run
from .._settings.profile_verdicts import survey
from .._settings.profiles import load_profiles
from .._settings.variables import check_groups
from .._task import Task
from .deploy import budget
from .settings import entries, warn_of_unknown_variables


def read(task: Task) -> Wire:
    """The entries, and `assumed_gib` where no host is to be asked."""
    warn_of_unknown_variables(task)
    run, asked_gib = Run(task), task["spark_vllm_plan_memory_gib"]
    has_models, lists_profiles = "spark_vllm_models" in task.names, task.flag("spark_vllm_plan_profiles")
    # Only a question that the command line puts whole does without an inventory.
    if run.uses_groups and (run.sparks or not (lists_profiles or (has_models and asked_gib))):
        check_groups(task["groups"])
    has_host = task.host in task["groups"]["all"] and not (task.text("ansible_host") or task.host).endswith(".invalid")
    return {
        "entries": entries(task) if has_models and not lists_profiles else [],
        "lists_profiles": lists_profiles or not has_models,
        "assumed_gib": asked_gib or ("" if has_host else GB10_GIB),
    }


def foresee(task: Task) -> Wire:
    """What a run would start or keep, and the models, drafts and adapters whose size no release or profile gives."""
    foreseen = _on_an_idle_host(task) if task[SETTINGS]["assumed_gib"] else _on_the_spark(task)
    unresolved = [Entry.from_wire(model["entry"]) for model in foreseen["models"] if not model["resolved"]]
    sources = {source.key: source for entry in unresolved for source in unmeasured(entry)}
    return {**foreseen, "lookups": [{"key": key, **asdict(source)} for key, source in sources.items()]}


def forecast(task: Task) -> Wire:
    foreseen, profiles = task[PLAN], load_profiles(task["spark_vllm_profile_dirs"])
    pool = Pool(**foreseen["pool"])
    if task[SETTINGS]["lists_profiles"]:
        return _shown(task, survey(profiles, pool, len(Run(task).sparks)))
    found = {result["item"]["key"]: result for result in task.items(FOUND)}
    assessment = assess(
        [read_model(_completed(model, found), model["entry"]["name"]) for model in foreseen["models"]], pool
    )
    notes = list(foreseen["notes"])
    for entry in (Entry.from_wire(model["entry"]) for model in foreseen["models"]):
        risk = profiles.get(entry.profile or "", {}).get("risk")
        notes += [f"{entry.name} runs without: {', '.join(entry.dropped)}."] if entry.dropped else []
        notes += [f"{entry.name}: {risk}"] if risk else []
    wire = assessment.to_wire()
    plan = {key: wire[key] for key in ("verdict", "reasons", "host_left_gib", "models")}
    report = "\n\n".join([wire["report"], *map(wrap, notes)])
    return {**_shown(task, {**plan, "report": report}), "warnings": assessment.warnings}


def _on_the_spark(task: Task) -> Wire:
    return task.on_spark(
        "deploy.preflight.foresee",
        host=task.host,
        models=task[SETTINGS]["entries"],
        peers=Run(task).reports,
        cache_dir=task["spark_vllm_cache_dir"],
        gpu=task.flag("spark_vllm_gpu"),
        update=task.flag("spark_vllm_update"),
        take_over=task.text("spark_vllm_take_over"),
        budget=budget(task),
    )


def _on_an_idle_host(task: Task) -> Wire:
    is_listed, asked = task.host in task["groups"]["all"], map(Entry.from_wire, task[SETTINGS]["entries"])
    own = [entry for entry in asked if entry.enabled and (not is_listed or entry.runs_on(task.host))]
    pool = read_pool({**budget(task), "total_gib": task[SETTINGS]["assumed_gib"]})
    return {
        "models": [{"entry": entry.to_wire(), "resolved": False} for entry in own],
        "pool": asdict(pool),
        "notes": [],
    }


def _completed(model: Wire, found: Wire) -> Wire:
    shown = {key: model[key] for key in ("measured", "start_seconds", "vllm_version") if key in model}
    return model if model["resolved"] else {**with_geometry(Entry.from_wire(model["entry"]), found), **shown}


def _shown(task: Task, plan: Wire) -> Wire:
    show(plan["report"])
    return stats(sparkedge_plan={task.host: plan})
