"""Models that run only when they are wanted. The budget holds the resident ones, and any one of these."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from .assessment import Assessment, ModelForecast
from .model import Model
from .report import wrap
from .verdict import FITS, REFUSED, RISKY


def assess_in_turns(models: Sequence[Model], assess: Callable[[Sequence[Model]], Assessment]) -> Assessment:
    turns = [
        assess([one for one in models if one is guest or not one.on_demand]) for guest in models if guest.on_demand
    ]
    turns.sort(key=lambda turn: ([REFUSED, RISKY, FITS].index(turn.verdict), turn.host_left_gib))
    forecasts = {one.name: one for turn in reversed(turns) for one in turn.models}
    tightest = turns[0]
    whole = replace(
        tightest,
        reasons=tuple(dict.fromkeys(reason for turn in turns for reason in turn.reasons)),
        models=tuple(forecasts[model.name] for model in models),
    )
    further = [reason for reason in whole.reasons if reason not in tightest.reasons]
    return replace(
        whole, report="\n\n".join([tightest.report, *map(wrap, further), "\n".join(_company(models, whole))])
    )


def _company(models: Sequence[Model], whole: Assessment) -> Iterator[str]:
    guests = [forecast for model, forecast in zip(models, whole.models) if model.on_demand]
    room = (
        whole.pool.total_gib - whole.pool.reserve_gib - sum(one.budget_gib for one in whole.models if one not in guests)
    )
    yield wrap(f"The figures above are for the on-demand model that leaves the least. They all share {room:.1f} GiB:")
    for model in (model for model in models if model.on_demand):
        yield wrap(_describe(model, guests, room))


def _describe(model: Model, guests: Sequence[ModelForecast], room_gib: float) -> str:
    own = next(one for one in guests if one.name == model.name)
    beside = [one.name for one in guests if one is not own and one.budget_gib + own.budget_gib <= room_gib]
    company = f"can run beside {' or '.join(beside)}" if beside else "runs beside no other of them"
    start = f"Its last start took {model.start_seconds:.0f} s." if model.start_seconds else "No start is measured yet."
    return f"{model.name} takes {own.budget_gib:.1f} GiB, and {company}. {start}"
