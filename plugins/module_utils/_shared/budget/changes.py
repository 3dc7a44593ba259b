"""The smallest change that mends a problem, found by trying it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..meminfo import GIB
from ..model.flags import PARALLEL_SIZES, SIZING_FLAGS
from .assessment import Change
from .forecast import Forecast, forecast
from .model import Model
from .verdict import CEILING, ENTRY, REFUSED, RISKY, Plan, Problem, worst

_CONCURRENCIES = (64, 48, 32, 24, 16, 12, 8, 6, 4, 3, 2, 1)
_ACCEPT = " To start it anyway, under the guard, set accept_risk: true on the model."
_RISK_ADVICE = {
    "peak": f"{_ACCEPT} enforce_eager: true saves up to 4 GiB of CUDA graphs at a cost in speed, and may not prevent"
    " the peak.",
    "reserve": " To start anyway, under the guard, set accept_risk: true on each model of this host, or set a smaller"
    " spark_vllm_reserve_gib.",
}


def advise(plan: Plan) -> Iterator[tuple[str, Change | None]]:
    """Each reason as the user reads it, and the change that it names. A change builds on those before it."""
    told: set[tuple[str, str | None]] = set()
    original = {(problem.kind, problem.model): problem for problem in plan.problems()}
    while True:
        pending = {(problem.kind, problem.model): problem for problem in plan.problems()}
        key = next((key for key in {**original, **pending} if key not in told), None)
        if key is None:
            return
        told.add(key)
        if key not in pending:
            yield f"{original[key].text} The change above mends this too.", None
            continue
        problem = pending[key]
        text = original[key].text if key in original else f"After that change, {problem.text}"
        can_accept = worst(list(pending.values())) == RISKY
        change, plan = (None, plan) if problem.kind == ENTRY else _smallest_change(plan, problem)
        if change:
            text += f" The smallest change that {'mends this' if plan.problems() else 'fits'}: {_describe(change)}."
        elif problem.kind != ENTRY:
            text += " No setting mends that: it takes a smaller checkpoint, fewer models or more free memory."
        yield text + (_RISK_ADVICE.get(problem.kind, _ACCEPT) if can_accept else ""), change


def _smallest_change(plan: Plan, problem: Problem) -> tuple[Change | None, Plan]:
    """The mildest change that ends the problem and brings no other, or else none as bad, and the plan that it makes."""
    others = {(other.kind, other.model) for other in plan.problems() if other != problem}
    fallback: tuple[Change | None, Plan] = None, plan
    for changes in _ladder(plan, problem):
        mended = []
        for change in changes:
            tried = _tried(plan, change)
            remaining = tried.problems()
            new = [other for other in remaining if (other.kind, other.model) not in others]
            if not any(other.verdict in (REFUSED, problem.verdict) or other.kind == CEILING for other in new):
                # The nearest value may fit only if the overhead is no more than usual: go on to a safe one.
                flaws = (len(new), len(remaining), sum(one.is_tight for one in tried.forecasts))
                mended.append((flaws, change, tried))
                if not any(flaws):
                    break
        if mended:
            (brought, *_), change, tried = min(mended, key=lambda attempt: attempt[0])
            if not brought:
                return change, tried
            fallback = fallback if fallback[0] else (change, tried)
    return fallback


def _describe(change: Change) -> str:
    def settings(entry: Mapping[str, Any]) -> str:
        flat = {**entry, **entry.get("vllm_args", {}), **entry.get("env", {})}
        words = [
            f"{key}: {str(value).lower() if value else 'null'}"
            for key, value in flat.items()
            if not isinstance(value, dict)
        ]
        ranks = flat.get("tensor_parallel_size", 1)
        return " and ".join(words) + (f" with {ranks} Sparks in `nodes` (or {ranks} GPUs)" if ranks > 1 else "")

    return "; ".join(f"for {name}, {settings(entry)}" for name, entry in change.items())


def _tried(plan: Plan, change: Change) -> Plan:
    return Plan(
        plan.pool,
        [
            forecast(_changed(f, change[f.model.name]), plan.pool) if f.model.name in change else f
            for f in plan.forecasts
        ],
    )


def _changed(one: Forecast, entry: Mapping[str, Any]) -> Model:
    model = one.model
    flags = {name: value for name, value in {**model.flags, **entry.get("vllm_args", {})}.items() if value is not None}
    env = {**model.env, **entry.get("env", {})}
    keys = {key: entry[key] for key in ("concurrency", "on_demand") if key in entry}
    hosts = entry.get("vllm_args", {}).get("tensor_parallel_size", model.hosts)  # The advice names those Sparks.
    measured = model.measured.taken_with(one.flags) if model.measured else None
    return replace(model, flags=flags, env=env, measured=measured, hosts=hosts, **keys)


def _ladder(plan: Plan, problem: Problem) -> Iterator[Iterator[Change]]:
    """Kinds of change from the mildest on; within a kind, the nearest value comes first."""
    # The model with the problem first, then the one with the most cache to spare.
    sizable = (one for one in plan.forecasts if one.model.engine.is_native)
    ordered = sorted(sizable, key=lambda f: (f.model.name != problem.model, -f.kv.likely))
    for lever in (_within_limits, _within_config, _fewer_jobs, _not_offloaded):
        for one in ordered:
            yield ({one.model.name: entry} for entry in lever(one))
    for easing in _easings(ordered, plan.forecasts):
        yield iter([easing] if easing else [])
        for one in ordered:
            yield _merged(easing, ({one.model.name: entry} for entry in _resized(one)))
        if len(ordered) > 1:
            yield _merged(easing, _all_resized(ordered, None))
    # The context is cut last, and only by what the rest cannot save.
    for one in ordered:
        yield _merged(_fp8_caches([one]), ({one.model.name: entry} for entry in _shortened(one)))
    for length in _lengths(max((one.length for one in ordered), default=0)):
        yield _merged(_fp8_caches(ordered), _all_resized(ordered, length, concurrencies=(1,)))
    for one in ordered[:1] if problem.model else ordered:
        yield ({one.model.name: entry} for entry in _other_ranks(one))


def _easings(sizable: Sequence[Forecast], forecasts: Sequence[Forecast]) -> Iterator[Change]:
    """What keeps each context, and may go with another size: nothing, FP8 caches, and models that take turns."""
    yield {}
    if fp8 := _fp8_caches(sizable):
        yield fp8
    # A model that spans Sparks is always resident.
    largest = sorted((f for f in forecasts if (f.model.hosts or 1) == 1), key=lambda f: -f.budget_gib)
    for count in range(2, len(largest) + 1):
        guests: Change = {f.model.name: {"on_demand": True} for f in largest[:count] if not f.model.on_demand}
        yield guests
        yield from _merged(fp8, [guests] if fp8 else [])


def _fp8_caches(forecasts: Sequence[Forecast]) -> Change:
    return {
        one.model.name: {"vllm_args": {"kv_cache_dtype": "fp8"}}
        for one in forecasts
        if one.model.generates and one.model.flags.get("kv_cache_dtype", "auto") in ("auto", "bfloat16", "float16")
    }


def _merged(first: Change, changes: Iterable[Change]) -> Iterator[Change]:
    for change in changes:
        merged = {**first, **change}
        for name in first.keys() & change.keys():
            flags = {**first[name].get("vllm_args", {}), **change[name].get("vllm_args", {})}
            merged[name] = {**first[name], **change[name], "vllm_args": flags}
        yield merged


def _unsized(one: Forecast) -> dict[str, None]:
    """The flags that another way of sizing must remove."""
    return {flag: None for flag in SIZING_FLAGS if flag in one.model.flags}


def _within_limits(one: Forecast) -> Iterator[dict[str, Any]]:
    return ({"vllm_args": {flag: value}} for breach in one.breaches for flag, value in breach.mends.items())


def _not_offloaded(one: Forecast) -> Iterator[dict[str, Any]]:
    """Offloading saves nothing where the CPU and the GPU share their memory."""
    if one.offloaded_gib and "kv_offloading_size" in one.model.flags:
        yield {"vllm_args": {"kv_offloading_size": None}}


def _fewer_jobs(one: Forecast) -> Iterator[dict[str, Any]]:
    jobs = one.model.env.get("MAX_JOBS", "")
    for fewer in range(min(int(jobs), 256) - 1 if jobs.isdigit() else 0, 0, -1):
        yield {"env": {"MAX_JOBS": str(fewer)}}


def _resized(one: Forecast) -> Iterator[dict[str, Any]]:
    if one.model.concurrency:
        fewer = range(min(one.model.concurrency - 1, 512), 0, -1)
        yield from ({"concurrency": count, "vllm_args": _unsized(one)} for count in fewer)
        return
    now = one.flags["gpu_memory_utilization"]
    for percent in sorted(range(1, 100), key=lambda percent: abs(percent / 100 - now)):
        yield {"vllm_args": {"gpu_memory_utilization": percent / 100}}
    if one.pinned:
        for gib in sorted(range(1, 256), key=lambda gib: abs(gib - one.kv.likely)):
            yield {"vllm_args": {**_unsized(one), "kv_cache_memory_bytes": gib * GIB}}


def _within_config(one: Forecast) -> Iterator[dict[str, Any]]:
    if one.length > (longest := one.model.longest_context or one.length):
        yield {"vllm_args": {"max_model_len": longest}}


def _shortened(one: Forecast) -> Iterator[dict[str, Any]]:
    step = 1024 * max(1, one.length // 131072)
    longest = min(one.length, one.model.longest_context or one.length)
    alone = {"concurrency": 1} if (one.model.concurrency or 1) > 1 else {}
    for length in range((longest - 1) // step * step, 0, -step):
        yield {**alone, "vllm_args": {"max_model_len": length}}


def _lengths(longest: int) -> list[int]:
    return [2**power for power in range(20, 9, -1) if 2**power < longest]


def _all_resized(
    forecasts: Sequence[Forecast], length: int | None, concurrencies: Sequence[int] = _CONCURRENCIES
) -> Iterator[Change]:
    for count in concurrencies:
        yield {
            one.model.name: {
                "concurrency": min(count, one.model.concurrency or count),
                "vllm_args": {**_unsized(one), **({"max_model_len": length} if length and length < one.length else {})},
            }
            for one in forecasts
        }


def _other_ranks(one: Forecast) -> Iterator[dict[str, Any]]:
    unsplit = {size: None for size in PARALLEL_SIZES if size in one.model.flags}
    for ranks in (1, 2, 4, 8):
        flags = {**unsplit, "tensor_parallel_size": ranks}
        yield {"vllm_args": flags}
        for count in (8, 1):
            yield {"concurrency": count, "vllm_args": {**_unsized(one), **flags}}
