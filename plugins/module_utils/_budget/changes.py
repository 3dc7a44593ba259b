"""The smallest change that mends a problem, found by trying it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from .._meminfo import GIB
from .._settings.flags import SIZING_FLAGS
from .assessment import Change
from .forecast import Forecast, forecast
from .model import Model
from .verdict import REFUSED, RISKY, Plan, Problem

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
        change, plan = (None, plan) if problem.kind == "size" else _smallest_change(plan, problem)
        if change:
            text += f" The smallest change that {'mends this' if plan.problems() else 'fits'}: {_describe(change)}."
        elif problem.kind != "size":
            text += " No setting mends that: it takes a smaller checkpoint, fewer models or more free memory."
        yield text + (_RISK_ADVICE.get(problem.kind, _ACCEPT) if problem.verdict == RISKY else ""), change


def _smallest_change(plan: Plan, problem: Problem) -> tuple[Change | None, Plan]:
    """The mildest change that ends the problem and brings no other as bad, and the plan that it makes."""
    others = {(other.kind, other.model) for other in plan.problems() if other != problem}
    for changes in _ladder(plan, problem):
        mended = []
        for change in changes:
            tried = _tried(plan, change)
            remaining = tried.problems()
            new = [other for other in remaining if (other.kind, other.model) not in others]
            if not any(other.verdict in (REFUSED, problem.verdict) for other in new):
                # The nearest value may fit only if the overhead is no more than usual: go on to a safe one.
                flaws = (len(remaining), sum(one.is_tight for one in tried.forecasts))
                mended.append((flaws, change, tried))
                if not any(flaws):
                    break
        if mended:
            return min(mended, key=lambda attempt: attempt[0])[1:]
    return None, plan


def _describe(change: Change) -> str:
    def settings(entry: Mapping[str, Any]) -> str:
        flat = {**entry, **entry.get("vllm_args", {}), **entry.get("env", {})}
        words = [
            f"{key}: {str(value).lower() if value else 'null'}"
            for key, value in flat.items()
            if not isinstance(value, dict)
        ]
        ranks = flat.get("tensor_parallel_size", 1)
        return " and ".join(words) + (f" ({ranks} GPUs, or {ranks} Sparks as `nodes`)" if ranks > 1 else "")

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
    concurrency = entry.get("concurrency", model.concurrency)
    measured = model.measured.taken_with(one.flags) if model.measured else None
    return replace(model, flags=flags, env=env, concurrency=concurrency, measured=measured)


def _ladder(plan: Plan, problem: Problem) -> Iterator[Iterator[Change]]:
    """Kinds of change from the mildest on; within a kind, the nearest value comes first."""
    # The model with the problem first, then the one with the most cache to spare.
    ordered = sorted(plan.forecasts, key=lambda f: (f.model.name != problem.model, -f.kv.likely))
    for lever in (_within_limits, _fewer_jobs, _not_offloaded, _resized, _shortened):
        for one in ordered:
            yield ({one.model.name: entry} for entry in lever(one))
        if lever is _resized and len(ordered) > 1:
            yield _all_resized(ordered, None)
    for length in _lengths(max(one.length for one in ordered)):
        yield _all_resized(ordered, length, concurrencies=(1,))
    for one in ordered[:1] if problem.model else ordered:
        yield ({one.model.name: entry} for entry in _other_ranks(one))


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


def _shortened(one: Forecast) -> Iterator[dict[str, Any]]:
    step = 1024 * max(1, one.length // 131072)
    longest = min(one.length, one.model.longest_context or one.length)
    for length in (longest, *range((longest - 1) // step * step, 0, -step)):
        yield {"vllm_args": {"max_model_len": length}}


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
    for ranks in (1, 2, 4, 8):
        yield {"vllm_args": {"tensor_parallel_size": ranks}}
        for count in (8, 1):
            yield {"concurrency": count, "vllm_args": {**_unsized(one), "tensor_parallel_size": ranks}}
