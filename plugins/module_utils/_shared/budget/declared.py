"""The memory of an engine that has no forecast: what its entry declares, or more if its last start took more."""

from __future__ import annotations

from collections.abc import Iterator

from .model import Model
from .pool import DISCRETE, Pool

# The measure is of the whole host, on which other programs move too.
_LEAST_EXCESS_GIB, _LEAST_EXCESS_SHARE = 1.0, 0.05


def is_excess(taken_gib: float, declared_gib: float) -> bool:
    return taken_gib - declared_gib > max(_LEAST_EXCESS_GIB, _LEAST_EXCESS_SHARE * declared_gib)


def outgrown_gib(model: Model, pool: Pool) -> float | None:
    """What its last start took, if that was clearly more than its entry declares."""
    taken = model.measured.taken_gib if model.measured and pool.kind != DISCRETE else None
    return taken if taken and is_excess(taken, model.memory_gib or 0.0) else None


def objections(model: Model, pool: Pool) -> Iterator[str]:
    weights_gib = (model.checkpoint_gib or 0.0) + (model.draft_gib or 0.0)
    claimed_gib = model.engine.claimed_share(model.flags) * pool.total_gib
    least = (
        f"its flags alone claim {claimed_gib:.1f} GiB"
        if claimed_gib > weights_gib
        else f"its weights alone take {weights_gib:.1f} GiB"
    )
    if model.memory_gib is None:
        yield (
            f"only vLLM has a forecast, so give the entry `memory_gib`: all that {model.engine.title} will take, "
            f"with its cache. For a start, {least}."
        )
    elif model.memory_gib < max(weights_gib, claimed_gib):
        yield f"its memory_gib is {model.memory_gib:g}, and {least}. Raise memory_gib."
