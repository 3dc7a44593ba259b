"""The unified_memory_budget module: its arguments in, its result out."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..coerce import as_bool, as_fraction, as_gib, as_int, as_list, as_mapping, as_text, suggest
from ..errors import SparkedgeError
from ..meminfo import MEMINFO, read_meminfo
from ..model.engines.table import as_engine
from ..model.engines.vllm import VLLM
from ..model.environment import clean_env
from ..model.task import GENERATE, TASKS
from ..model.version import parse_version
from .assessment import Assessment, ModelForecast
from .changes import advise
from .declared import outgrown_gib
from .forecast import Forecast, forecast
from .guess import VERSION
from .measured import Measured
from .model import Model
from .on_demand import assess_in_turns
from .pool import CPU, DEFAULT_FLOOR_GIB, DISCRETE, IDLE_SHARE, SPARK_CORES, UNIFIED, Pool, default_reserve
from .report import render
from .verdict import REFUSED, RISKY, Plan, Problem, worst

_MODEL_KEYS = (
    "accept_risk",
    "adapters_gib",
    "checkpoint_gib",
    "concurrency",
    "draft_config",
    "draft_gib",
    "engine",
    "env",
    "max_utilization",
    "measured",
    "memory_gib",
    "model_config",
    "name",
    "obstacles",
    "on_demand",
    "path",
    "vllm_args",
    "vllm_version",
)


def budget(params: Mapping[str, Any]) -> dict[str, Any]:
    """The result for the module's arguments. With `enforce`, a verdict that stops the run is an error."""
    entries = {f"models[{index}]": entry for index, entry in enumerate(params["models"])}
    models = [read_model(entry, where) for where, entry in entries.items() if entry.get("enabled") is not False]
    assessment = assess(models, read_pool(params))
    if params.get("enforce", True):
        enforce(assessment, models)
    return {**assessment.to_wire(), "warnings": assessment.warnings}


def assess(models: Sequence[Model], pool: Pool) -> Assessment:
    names = [model.name for model in models]
    if len(set(names)) < len(names):
        raise SparkedgeError(f"Each model needs a name of its own, and these are: {', '.join(names)}.")
    if any(model.on_demand for model in models):
        return assess_in_turns(models, lambda together: _assess_together(together, pool))
    return _assess_together(models, pool)


def _assess_together(models: Sequence[Model], pool: Pool) -> Assessment:
    plan = Plan(pool, [_forecast(model, pool) for model in models])
    problems = plan.problems()
    judged = tuple(_judged(plan, one, problems) for one in plan.forecasts)
    advice = list(advise(plan))
    assessment = Assessment(
        verdict=worst(problems),
        reasons=(*(reason for reason, _ in advice), *(note for model in judged for note in model.notes)),
        changes=tuple(change for _, change in advice if change),
        host_left_gib=round(plan.left_gib, 2),
        pool=pool,
        models=judged,
    )
    # Where nothing runs yet, the switch to tell of is the first change after this deployment.
    switching = plan if pool.running_gib else plan.once_serving()
    gapless = {one.model.name for one in plan.forecasts if switching.is_gapless(one)}
    return replace(assessment, report=render(assessment, gapless))


def enforce(assessment: Assessment, models: Sequence[Model]) -> None:
    """Raises on a refusal, and on a risk that its model does not accept."""
    accepted = {model.name for model in models if model.accept_risk}
    risky = {model.name for model in assessment.models if model.verdict == RISKY}
    if assessment.verdict == REFUSED or risky - accepted:
        lines = [f"The memory forecast's verdict is '{assessment.verdict}'.", *assessment.reasons]
        raise SparkedgeError("\n".join(lines), **assessment.to_wire())


def read_pool(params: Mapping[str, Any]) -> Pool:
    sizes = {
        key: as_gib(params[key], key)
        for key in ("floor_gib", "reserve_gib", "total_gib", "vram_gib")
        if params.get(key) not in (None, "")
    }
    running = sum(as_gib(engine.get("budget_gib"), "running.budget_gib") for engine in params.get("running") or ())
    meminfo = Path(params.get("meminfo") or MEMINFO)
    is_this_host = meminfo == MEMINFO and "total_gib" not in sizes
    cores = (os.cpu_count() or 1) if is_this_host else SPARK_CORES
    if sizes.get("vram_gib"):  # the host's reserve and the guard's floor are not in this pool
        total = sizes["vram_gib"]
        return Pool(DISCRETE, total, max(0.0, total - running), running, 0.0, 0.0, cores)
    if "total_gib" in sizes:
        total, available = sizes["total_gib"], max(0.0, sizes["total_gib"] * IDLE_SHARE - running)
    else:
        memory = read_meminfo(meminfo)
        total, available = memory["MemTotal"], memory["MemAvailable"]
    if not total:
        raise SparkedgeError("The host's total memory is given as 0. A DGX Spark has about 121.7 GiB.")
    kind = CPU if params.get("device") == "cpu" else UNIFIED
    reserve, floor = sizes.get("reserve_gib", default_reserve(total)), sizes.get("floor_gib", DEFAULT_FLOOR_GIB)
    return Pool(kind, total, available, running, reserve, floor, cores, "total_gib" in sizes, "reserve_gib" in sizes)


def read_model(entry: Mapping[str, Any], where: str) -> Model:
    given = {key: value for key, value in entry.items() if value not in (None, "")}
    # The role's other keys are none of the forecast's business, but a slip in one of ours would change the verdict.
    for key in given.keys() - {*_MODEL_KEYS, "adapters", "engine_args", "nodes"}:
        if suggest(key, _MODEL_KEYS):
            raise SparkedgeError(f"{where} has an unknown key '{key}'.{suggest(key, _MODEL_KEYS)}")
    engine = as_engine(given.get("engine", VLLM.name), f"{where}.engine")
    for key in ("name", "model_config") if engine.is_native else ("name",):
        if key not in given:
            raise SparkedgeError(
                f"{where} needs a `name`, and either `model_config` or the `path` of a model's folder."
            )
    flags = engine.clean_flags(given.get("vllm_args"), f"{where}.vllm_args")
    nodes = len(as_list(given.get("nodes"), f"{where}.nodes"))
    if nodes > 1 and not any(name.endswith("_parallel_size") for name in flags):
        flags["tensor_parallel_size"] = nodes
    env = clean_env(given.get("env"), f"{where}.env")
    task = str(given.get("task", GENERATE.name))
    fork = re.search(r"0\.1\.dev(\d+)", str(given.get("vllm_version")))
    return Model(
        name=as_text(given["name"], f"{where}.name"),
        model_config=as_mapping(given.get("model_config"), f"{where}.model_config"),
        checkpoint_gib=as_gib(given["checkpoint_gib"], f"{where}.checkpoint_gib")
        if "checkpoint_gib" in given
        else None,
        flags={name: value for name, value in flags.items() if value is not None},
        env={name: value for name, value in env.items() if value is not None},
        version=parse_version(given.get("vllm_version")),
        concurrency=as_int(given["concurrency"], f"{where}.concurrency", minimum=1) if "concurrency" in given else None,
        accept_risk=as_bool(given.get("accept_risk", False), f"{where}.accept_risk"),
        on_demand=as_bool(given.get("on_demand", False), f"{where}.on_demand"),
        start_seconds=given.get("start_seconds"),
        generates=task in TASKS and TASKS[task].generates,
        draft_config=as_mapping(given.get("draft_config"), f"{where}.draft_config") or None,
        draft_gib=as_gib(given["draft_gib"], f"{where}.draft_gib") if "draft_gib" in given else None,
        adapters_gib=as_gib(given.get("adapters_gib", 0), f"{where}.adapters_gib"),
        engine=engine,
        memory_gib=as_gib(given["memory_gib"], f"{where}.memory_gib") if "memory_gib" in given else None,
        measured=Measured.from_wire(given["measured"], f"{where}.measured", engine) if "measured" in given else None,
        hosts=max(1, nodes) if "nodes" in given else None,
        max_utilization=as_fraction(given["max_utilization"], f"{where}.max_utilization")
        if "max_utilization" in given
        else None,
        obstacles=tuple(given.get("obstacles", ())),
        commits=int(fork[1]) if fork else 0,
    )


def _forecast(model: Model, pool: Pool) -> Forecast:
    try:
        return forecast(model, pool)
    except (ArithmeticError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise SparkedgeError(
            f"{model.name}: its config.json or flags hold a value of the wrong kind ({error}). "
            "Give config.json as published, with its counts as plain numbers."
        ) from error


def _judged(plan: Plan, one: Forecast, problems: Sequence[Problem]) -> ModelForecast:
    name = one.model.name
    return ModelForecast(
        name=name,
        verdict=worst([problem for problem in problems if problem.model in (None, name)]),
        max_model_len=one.length,
        request_gib=round(one.request_gib, 6),
        kv_gib=round(one.kv.likely, 3),
        kv_gib_range=(round(one.kv.low, 3), round(one.kv.high, 3)),
        max_concurrency=round(one.max_concurrency, 2),
        weights_gib=round(one.weights.likely, 2),
        budget_gib=round(one.budget_gib, 2),
        peak_gib=round(plan.peak(one)[0], 2),
        max_jobs=plan.jobs(one),
        gapless=plan.is_gapless(one),
        vllm_args=one.flags,
        notes=tuple(f"{name}: {note}." for note in _notes(one, plan.pool)),
        basis=one.basis,
        measured=one.measured_figures,
        guessed=tuple(dict.fromkeys(guess.about for guess in one.guesses)),
    )


def _notes(one: Forecast, pool: Pool) -> Iterator[str]:
    if not one.model.engine.is_native and (taken := outgrown_gib(one.model, pool)):
        yield f"its last start took {taken:.1f} GiB, which counts in place of its memory_gib. Raise that"
    # An image of no known version is common, and no cause for a warning.
    yield from (guess.text for guess in one.guesses if guess.about != VERSION)
    if one.blocks and one.is_tight and one.holds_one_request:
        cure = "`concurrency` pins its size"
        yield f"if the overhead is high, the KV cache will not hold one request ({one.request_gib:.2f} GiB); {cure}"
    if one.measured_figures and round(one.max_concurrency) < (one.model.concurrency or 0):
        yield f"by its last start, the KV cache holds {one.max_concurrency:.1f} of its {one.model.concurrency} requests"
