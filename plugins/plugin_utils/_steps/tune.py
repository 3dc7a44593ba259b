"""The trial of a model's alternatives, on the first Spark of the play."""

from __future__ import annotations

import json

from ...module_utils._shared.coerce import as_int, as_list
from ...module_utils._shared.durations import duration
from ...module_utils._shared.errors import SparkedgeError
from ...module_utils._shared.model.entry import Entry
from ...module_utils._shared.model.planned import HostPlan
from ...module_utils._shared.model.task import TASKS
from ...module_utils._shared.model.wire import Wire
from .. import _ranking
from .._failures import explanations
from .._files import from_here, publish
from .._output import show, stats
from .._run import IMAGES, RESULT, Run
from .._settings.alternatives import ORIGINAL, VARIABLE, Keys, lay_over, read_alternatives
from .._settings.models import resolve_models, typed_keys
from .._settings.profiles import load_profiles, parse_entries, read_entries
from .._settings.variables import unit_files
from .._task import Task
from .deploy import host_options

TUNING = "__sparkedge_tuning"  # what `begin` found, and then each trial that is ready or refused
IN_HAND = "__sparkedge_alternative"


def begin(task: Task) -> Wire:
    entry, planned = _entry(task), {one.name: one for one in HostPlan.from_wire(Run(task).plan).models}
    if entry.nodes:
        raise SparkedgeError(f"{entry.name} spans Sparks, and a trial runs on one. Change it, and use bench.yml.")
    if changed := [name for name, one in planned.items() if not one.kept_release]:
        raise SparkedgeError(f"The inventory would change {', '.join(changed)}. Run site.yml first.")
    running = planned[entry.name].entry if entry.name in planned else None
    if not (running and running.enabled and running.fingerprint == entry.fingerprint):
        raise SparkedgeError(f"The entry of {entry.name} is disabled, or was rolled back from. Deploy one first.")
    if not TASKS[running.task].generates:
        raise SparkedgeError(f"{entry.name} writes no text, which is what a trial measures. Use bench.yml.")
    names = list(_alternatives(task))
    found = task.on_spark("tools.tune.steps.begin", model=entry.name, load=_load(task), units=unit_files("spark_vllm"))
    original = {"name": ORIGINAL, "release": found["release"], "is_gapless": True}
    return {**found, "names": names, "trials": [original], "refused": {}}


def propose(task: Task) -> Wire:
    """The Spark's entries, with the alternative in the model's place."""
    entry, name = _entry(task), task[IN_HAND]
    index = [one.name for one in _entries(task)].index(entry.name)
    typed = as_list(parse_entries(task["spark_vllm_models"]), "spark_vllm_models")
    keys = lay_over(typed_keys(typed[index], entry.name), _alternatives(task)[name], entry.kind, f"{VARIABLE}.{name}")
    typed = [*typed[:index], {**keys, "name": entry.served_names[0]}, *typed[index + 1 :]]
    return {"entries": [one.to_wire() for one in resolve_models(typed, _profiles(task))]}


def prepare(task: Task) -> Wire:
    run = Run(task)
    what = {"model": _entry(task).name, "plan": run.plan, "images": task.items(IMAGES)}
    return task.on_spark("tools.tune.steps.prepare", **host_options(task, run), **what)


def note_ready(task: Task) -> Wire:
    tuning, ready = task[TUNING], task[RESULT]
    is_gapless = ready["is_gapless"] and task.flag("spark_vllm_gapless")
    trial = {"name": task[IN_HAND], "release": ready["release"], "is_gapless": is_gapless}
    return {**tuning, "changed": False, "trials": [*tuning["trials"], trial]}


def note_refused(task: Task) -> Wire:
    tuning, failure = task[TUNING], task["ansible_failed_result"]
    failed = [one for one in failure.get("results", [failure]) if one.get("failed") or one is failure]
    error = next((message for _, message in explanations(failed, "prepare", task.host)), failure.get("msg", ""))
    return {
        **tuning,
        "changed": False,
        "refused": {**tuning["refused"], task[IN_HAND]: {"error": error, "is_refused": True}},
    }


def announce(task: Task) -> Wire:
    tuning, model = task[TUNING], _entry(task).name
    trials, each = tuning["trials"][1:], tuning["start_seconds"] + tuning["load_seconds"]
    if not trials:
        raise SparkedgeError(f"No alternative of {model} can be tried, for the reasons above. Nothing has changed.")
    gapped = [one["name"] for one in trials if not one["is_gapless"]]
    gap = len(gapped) * each + tuning["start_seconds"] if gapped else 0
    total = tuning["load_seconds"] + (len(trials) - len(gapped)) * each + gap
    others = " The other Sparks go on serving it." if len(Run(task).found.replicas(model)) > 1 else ""
    lines = [
        f"Trying {', '.join(one['name'] for one in trials)} for {model} on {task.host} takes about {duration(total)}, "
        "and more if one has to compile.",
        f"{model} stops here for about {duration(gap)} of that, to make room for {', '.join(gapped)}.{others}"
        if gapped
        else f"{model} serves throughout, with no gap. Clients' requests meanwhile lower the figures.",
        *(["No model on demand wakes during a trial."] if any(one.on_demand for one in _entries(task)) else []),
    ]
    show("\n".join(lines))
    return stats(sparkedge_tune={"model": model, "seconds": round(total), "gap_seconds": round(gap)})


def conduct(task: Task) -> Wire:
    return task.on_spark("tools.tune.steps.conduct", trials=task[TUNING]["trials"], load=_load(task))


def rank(task: Task) -> Wire:
    entry, alternatives, profiles = _entry(task), _alternatives(task), _profiles(task)
    outcomes = {**task[RESULT]["outcomes"], **task[TUNING]["refused"]}
    changes = {name: {"name": entry.served_names[0], **keys} for name, keys in alternatives.items()}
    risks = {name: profiles.get(keys.get("profile", ""), {}).get("risk", "") for name, keys in alternatives.items()}
    show(_ranking.report(outcomes, changes, risks))
    figures = {"trials": outcomes, "fastest": _ranking.leaders(outcomes), "adopt": _ranking.winner(outcomes)}
    document = json.dumps({"format": 1, "model": entry.name, **figures}, indent=4)
    publish(from_here(task["spark_vllm_tune_file"]), f"{document}\n", "spark_vllm_tune_file")
    return stats(sparkedge_tune=figures)


def settle(task: Task) -> Wire:
    return task.on_spark("deploy.pausing.settle", model=_entry(task).name, expected_gib=0)


def _entries(task: Task) -> list[Entry]:
    return read_entries(task["spark_vllm_models"], task["spark_vllm_profile_dirs"])


def _entry(task: Task) -> Entry:
    entries, asked = _entries(task), task.text("spark_vllm_tune_model").lower()
    for entry in entries:
        if asked in (entry.name, *map(str.lower, entry.served_names)) or (not asked and len(entries) == 1):
            return entry
    raise SparkedgeError(f"Set spark_vllm_tune_model to one of: {', '.join(entry.name for entry in entries)}.")


def _alternatives(task: Task) -> dict[str, Keys]:
    return read_alternatives(_entry(task), _profiles(task), task[VARIABLE])


def _profiles(task: Task) -> Keys:
    return load_profiles(task["spark_vllm_profile_dirs"])


def _load(task: Task) -> Wire:
    names = {option: f"spark_vllm_bench_{option}" for option in ("rounds", "output_tokens")}
    return {option: as_int(task[name], name, 1) for option, name in names.items()}
