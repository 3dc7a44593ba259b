"""All the models of a host together: the peaks of their starts, and what stands in their way."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..meminfo import GIB
from .compilers import TYPICAL_JOB_GIB, max_jobs
from .declared import objections
from .footprint import load_peak, picture_gib
from .forecast import Forecast
from .guess import OVERHEAD, REQUEST, WEIGHTS
from .pool import UNIFIED, Pool

FITS, RISKY, REFUSED = "fits", "risky", "refused"
CEILING, ENTRY = "ceiling", "entry"  # kinds of problem; no size mends one of the entry

# With MTP, vLLM's profiling run has gone this far past the budget.
_MTP_OVERSHOOT_GIB = 10.0


class Problem(NamedTuple):
    verdict: str
    kind: str
    model: str | None  # None where it is the sum that does not fit
    text: str


@dataclass(frozen=True)
class Plan:
    pool: Pool
    forecasts: Sequence[Forecast]

    @property
    def budgets_gib(self) -> float:
        return sum(forecast.budget_gib for forecast in self.forecasts)

    @property
    def left_gib(self) -> float:
        return self.pool.total_gib - self.budgets_gib

    def jobs(self, forecast: Forecast) -> int:
        """MAX_JOBS: the model's own, or what the headroom allows once every model serves."""
        own = forecast.model.env.get("MAX_JOBS", "")
        headroom_gib = self.pool.usable_gib - self.budgets_gib - self.pool.floor_gib
        return int(own) if own.isdigit() else max_jobs(headroom_gib, self.pool.cores)

    def peak(self, forecast: Forecast) -> tuple[float, str]:
        """All that the engine holds at the worst moment of its start, and what it is doing then."""
        start = forecast.start
        if start is None or start.lowest_available_gib is None:
            return self._estimated_peak(forecast)
        others_gib = sum(other.use_gib for other in self.forecasts) - forecast.use_gib
        before_gib = start.available_before_gib or self.pool.usable_gib - others_gib
        measured = max(0.0, before_gib - start.lowest_available_gib), "loading, as measured at its last start"
        # The gate sends no picture.
        picture = forecast.model.engine.is_native and picture_gib(forecast.model, self.pool)
        return max(measured, (forecast.use_gib + picture, "reading a large picture")) if picture else measured

    def _estimated_peak(self, forecast: Forecast) -> tuple[float, str]:
        if not forecast.model.engine.is_native:
            return forecast.use_gib, "taking its memory_gib"
        peaks = [(forecast.use_gib, "allocating its KV cache"), load_peak(forecast.model, self.pool)]
        if self.pool.kind == UNIFIED:
            # Kernels still compile during the first requests, and one of those may bring a picture.
            jobs, picture = self.jobs(forecast), picture_gib(forecast.model, self.pool)
            cause = f"compiling kernels with MAX_JOBS={jobs}" + (" and reading a large picture" if picture else "")
            peaks.append((forecast.use_gib + jobs * TYPICAL_JOB_GIB + picture, cause))
            if forecast.model.drafter and not forecast.pinned:
                peaks.append((forecast.use_gib + _MTP_OVERSHOOT_GIB, "profiling with speculative decoding"))
        return max(peaks)

    def is_gapless(self, forecast: Forecast) -> bool:
        """Whether the model can start while every running engine goes on serving."""
        pool = self.pool
        beside = replace(pool, total_gib=pool.total_gib - pool.running_gib, running_gib=0.0)
        return not Plan(beside, [forecast]).problems()

    def once_serving(self) -> Plan:
        """The same plan after it has been carried out."""
        available_gib = self.pool.usable_gib - sum(forecast.use_gib for forecast in self.forecasts)
        return Plan(replace(self.pool, available_gib=available_gib, running_gib=self.budgets_gib), self.forecasts)

    def problems(self) -> list[Problem]:
        guests = [one for one in self.forecasts if one.model.on_demand]
        if len(guests) > 1:  # They take turns.
            turns = ([one for one in self.forecasts if one is guest or not one.model.on_demand] for guest in guests)
            found = [problem for turn in turns for problem in Plan(self.pool, turn).problems()]
            return list({(problem.kind, problem.model): problem for problem in found}.values())
        found = [problem for forecast in self.forecasts for problem in _own_problems(forecast, self.pool)]
        found += self._ceiling_problems()
        found += self._steady_problems()
        is_too_large = any(problem.verdict == REFUSED and not problem.model for problem in found)
        return [*found, *self._peak_problems(steady_state_fits=not is_too_large)]

    def _ceiling_problems(self) -> Iterator[Problem]:
        for one in self.forecasts:
            # A ceiling was found on a Spark with no other model, so they all count until a start here has shown more.
            taken_gib = one.budget_gib if one.start else self.budgets_gib
            if one.headroom_gib and self.pool.total_gib - taken_gib < one.headroom_gib - 1e-9:
                whose = "its budget is" if taken_gib == one.budget_gib else "the budgets on its host add up to"
                text = (
                    f"{one.model.name}: its profile's ceiling is {one.model.max_utilization:.2f} of the memory, or "
                    f"{self.pool.total_gib - one.headroom_gib:.1f} GiB, and {whose} {taken_gib:.1f} GiB."
                )
                yield Problem(RISKY, CEILING, one.model.name, text)

    def _steady_problems(self) -> Iterator[Problem]:
        pool, budgets = self.pool, self.budgets_gib
        shares = " + ".join(f"{f.model.name} {f.budget_gib:.1f}{_remark(f)}" for f in self.forecasts)
        left = pool.usable_gib - sum(forecast.use_gib for forecast in self.forecasts)
        firmly_left = pool.total_gib - sum(forecast.firm_gib for forecast in self.forecasts)
        is_refused = firmly_left < pool.least_reserve_gib - 1e-9 or self.left_gib < -1e-9
        is_short = budgets > pool.usable_gib or left < pool.floor_gib
        if is_refused or (self.left_gib < pool.reserve_gib - 1e-9 and not is_short):
            outcome = f"leaves {self.left_gib:.1f} of" if self.left_gib >= 0 else "exceeds all"
            reserve = f", and the host's reserve is {pool.reserve_gib:.1f} GiB" if pool.reserve_gib else ""
            text = f"A budget of {budgets:.1f} GiB ({shares}) {outcome} {pool.total_gib:.1f} GiB{reserve}."
            yield Problem(REFUSED if is_refused else RISKY, "reserve", None, text)
        elif is_short:
            credit = f", counting {pool.running_gib:.1f} GiB from the running engines" if pool.running_gib else ""
            text = (
                f"A budget of {budgets:.1f} GiB ({shares}) and the guard's floor of {pool.floor_gib:.1f} GiB need more "
                f"than the {pool.usable_gib:.1f} GiB available (MemAvailable{credit}). Other work holds the rest: "
                f"freeing {max(budgets - pool.usable_gib, pool.floor_gib - left) + 0.05:.1f} GiB would make room."
            )
            yield Problem(REFUSED, "available", None, text)

    def _peak_problems(self, steady_state_fits: bool) -> Iterator[Problem]:
        # Engines start one at a time, and any of them may be the last.
        in_use = sum(forecast.use_gib for forecast in self.forecasts)
        for forecast in self.forecasts:
            peak, cause = self.peak(forecast)
            room = self.pool.usable_gib - (in_use - forecast.use_gib)
            lowest = room - peak
            measured_lowest = forecast.start.lowest_available_gib if forecast.start else None
            if measured_lowest is not None and measured_lowest >= self.pool.floor_gib:
                # A start that stayed above the floor brings no new risk. Its peak includes the API server,
                # which `room` lacks too while the engine runs.
                lowest = max(lowest, room - self._estimated_peak(forecast)[0])
            elif measured_lowest is not None:
                lowest = min(lowest, measured_lowest)
            # Where the steady state is too large, only a peak that a smaller budget would not mend is news.
            is_news = steady_state_fits or (
                len(self.forecasts) == 1 and peak == load_peak(forecast.model, self.pool)[0]
            )
            if lowest < self.pool.floor_gib and is_news:
                text = (
                    f"{forecast.model.name}: its start may peak at {peak:.1f} GiB while {cause}. That would leave "
                    f"{max(0.0, lowest):.1f} GiB available, under the guard's floor of {self.pool.floor_gib:.1f} GiB."
                )
                yield Problem(RISKY, "peak", forecast.model.name, text)


def worst(problems: Sequence[Problem]) -> str:
    return max((problem.verdict for problem in problems), key=(FITS, RISKY, REFUSED).index, default=FITS)


def _remark(forecast: Forecast) -> str:
    by_default = not (forecast.pinned or forecast.model.concurrency or "gpu_memory_utilization" in forecast.model.flags)
    default = f" at vLLM's default utilization of {forecast.flags['gpu_memory_utilization']}" if by_default else ""
    offloaded = f" with {forecast.offloaded_gib:.1f} of offloaded KV cache" if forecast.offloaded_gib else ""
    return default + offloaded


def _own_problems(forecast: Forecast, pool: Pool) -> Iterator[Problem]:
    """The grounds on which vLLM would refuse to start. Where it is not certain to, they are risks."""
    model = forecast.model
    guessed = {guess.about for guess in forecast.guesses}

    def problem(kind: str, text: str, is_certain: bool = True) -> Problem:
        doubt = "" if is_certain else " That rests on a guess, so vLLM may start all the same."
        return Problem(REFUSED if is_certain else RISKY, kind, model.name, f"{model.name}: {text}{doubt}")

    if model.obstacles:
        yield problem(ENTRY, " ".join(model.obstacles))
    elif not model.engine.is_native:
        yield from (problem(ENTRY, text) for text in objections(model, pool))
        return
    elif model.checkpoint_gib is None and WEIGHTS not in forecast.measured_figures:
        yield problem(ENTRY, "the size of its weights is unknown. Give checkpoint_gib, or the path of its folder.")
    if forecast.start or model.obstacles:  # It did start with these flags, or they are not its final ones.
        return
    if pool.kind == UNIFIED and model.ranks > (model.hosts or model.ranks):
        text = f"its parallel sizes need {model.ranks} Sparks, since each has one GPU, and it runs on {model.hosts}."
        yield problem("ranks", text)
    heads = model.config.get("num_attention_heads")
    if heads and heads % model.tensor_parallel:
        yield problem("heads", f"its {heads} attention heads do not divide among {model.tensor_parallel} ranks.")
    longest = max(model.longest_context or forecast.length, model.config.get("model_max_length", 0))
    if forecast.length > longest and model.env.get("VLLM_ALLOW_LONG_MAX_MODEL_LEN", "").lower() not in ("1", "true"):
        text = f"max_model_len is {forecast.length}, and its config.json allows {longest}."
        yield problem("context", text, REQUEST not in guessed)
    for breach in forecast.breaches:
        yield problem(breach.kind, breach.text, breach.is_certain and REQUEST not in guessed)
    if not forecast.holds_one_request:
        yield problem("cache", _shortage(forecast), _is_certainly_short(forecast, pool, guessed))
    elif forecast.is_tight and OVERHEAD in guessed:
        text = f"its KV cache may be only {forecast.kv.low:.1f} GiB, and a request needs {forecast.request_gib:.1f}."
        yield problem("cache", text, is_certain=False)
    elif forecast.is_capped and REQUEST in guessed:
        text = f"the reserve leaves room for {int(forecast.max_concurrency)} of its {model.concurrency} requests."
        yield Problem(RISKY, "cache", model.name, f"{model.name}: by a guess that errs high, {text}")


def _is_certainly_short(forecast: Forecast, pool: Pool, guessed: set[str]) -> bool:
    if forecast.pinned:
        return guessed <= {WEIGHTS, OVERHEAD}
    if forecast.weights.low > forecast.claim_gib and WEIGHTS not in guessed:
        return True
    # On a GB10 the overhead differs by several GiB from one log to the next.
    return not guessed and not (pool.kind == UNIFIED and forecast.is_enough(forecast.kv.high))


def _shortage(forecast: Forecast) -> str:
    fixed = f"{forecast.weights.likely:.1f} GiB of weights and about {forecast.overhead.likely:.1f} GiB of overhead"
    budget, cache = f"its budget of {forecast.claim_gib:.1f} GiB", f"{forecast.kv.likely:.2f} GiB"
    if forecast.pinned:
        have = f"its KV cache is pinned at {cache}"
    else:
        have = f"{fixed} leave {cache} of {budget} as KV cache" if forecast.kv.likely else f"{fixed} exceed {budget}"
    if forecast.blocks is None:
        return f"{have}."
    needed_gib = forecast.blocks.needed_for(1) * forecast.blocks.block_bytes / GIB
    return f"{have}, and one request of {forecast.length} tokens needs {needed_gib:.2f} GiB."
