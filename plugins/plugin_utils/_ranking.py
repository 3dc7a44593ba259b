"""The outcome of tune.yml: a table, a chart, and what to adopt."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from statistics import geometric_mean, median

import yaml

from ..module_utils._shared.budget.report import table
from ..module_utils._shared.durations import duration
from ..module_utils._shared.masks import mask_keys
from ..module_utils._shared.model.wire import Wire
from ._settings.alternatives import ORIGINAL

LEAST_GAIN = 1.03  # A few repeats may agree more closely than two starts of one engine do.
BAR_CELLS = 40
FAILURES = {"failed at 'gate": "failed", "failed at '": "no start"}


def scores(outcome: Wire) -> list[float]:
    """For each repeat, its speed over all loads. A gain of a tenth counts the same in any of them."""
    repeats = zip(*outcome["tokens_per_second"].values())
    return [geometric_mean(max(speed, 0.01) for speed in repeat) for repeat in repeats]


def _ranked(outcomes: Mapping[str, Wire]) -> dict[str, Wire]:
    """Those that gave figures, the fastest first."""
    passed = ((name, one) for name, one in outcomes.items() if "error" not in one)
    return dict(sorted(passed, key=lambda item: -median(scores(item[1]))))


def leaders(outcomes: Mapping[str, Wire]) -> list[str]:
    """The fastest that passed the gate, and those that are within the noise of it."""
    passed = {name: scores(one) for name, one in _ranked(outcomes).items()}
    ranked = list(passed)

    def ties(own: list[float], best: list[float]) -> bool:
        return max(own) >= min(best) or median(own) * LEAST_GAIN > median(best)

    return [name for name in ranked if ties(passed[name], passed[ranked[0]])]


def winner(outcomes: Mapping[str, Wire]) -> str | None:
    """A tie is no reason for a change."""
    best = leaders(outcomes)
    return ORIGINAL if ORIGINAL in best else next(iter(best), None)


def report(outcomes: Mapping[str, Wire], changes: Mapping[str, Wire], risks: Mapping[str, str]) -> str:
    """`changes` has each alternative's keys, with the model's name."""
    ranked = _ranked(outcomes)
    failed = {name: one for name, one in outcomes.items() if name not in ranked}
    errors = (f"{name}: {one['error'].strip()}" for name, one in failed.items())
    parts = map("\n".join, [_chart(ranked), errors, _advice(outcomes, changes, risks)])
    return "\n\n".join([_table(ranked, failed), *filter(None, parts)])


def _table(ranked: Mapping[str, Wire], failed: Mapping[str, Wire]) -> str:
    loads = list(next(iter(ranked.values()), {}).get("tokens_per_second", ()))
    rows = []
    for name, one in ranked.items():
        start = duration(one["start_seconds"]) if one["start_seconds"] else "-"
        memory = "-" if one["memory_gib"] is None else f"{one['memory_gib']:.1f} GiB"
        speeds = (f"{median(one['tokens_per_second'][load]):.1f}" for load in loads)
        rows.append([name, *speeds, f"{one['first_token_ms']} ms", start, memory, "passed"])
    rows += [[name, *"-" * (len(loads) + 3), _verdict(one)] for name, one in failed.items()]
    return table(["tokens/s", *loads, "first token", "start", "memory", "gate"], rows, words=1)


def _verdict(outcome: Wire) -> str:
    if outcome.get("is_refused"):
        return "refused"
    return next((word for sign, word in FAILURES.items() if sign in outcome["error"]), "no figure")


def _chart(ranked: Mapping[str, Wire]) -> Iterator[str]:
    medians = {name: median(scores(one)) for name, one in ranked.items()}
    for name, score in medians.items():
        bar, repeats = "█" * round(BAR_CELLS * score / max(medians.values())), scores(ranked[name])
        label = name.ljust(max(map(len, medians)))
        yield f"{label}  {bar.ljust(BAR_CELLS)} {score:.1f} ({min(repeats):.1f} to {max(repeats):.1f})"


def _advice(outcomes: Mapping[str, Wire], changes: Mapping[str, Wire], risks: Mapping[str, str]) -> Iterator[str]:
    best, chosen = leaders(outcomes), winner(outcomes)
    if len(best) > 1:
        yield f"A tie, within the noise: {', '.join(best)}."
    if chosen is None or ORIGINAL not in outcomes or "error" in outcomes[ORIGINAL]:
        yield "The model itself gave no figure, so there is nothing to compare with."
    elif chosen == ORIGINAL:
        yield "Nothing that answered rightly is faster. Keep the model as it is."
    else:
        gain = median(scores(outcomes[chosen])) / median(scores(outcomes[ORIGINAL]))
        yield f"{chosen} is {gain:.2f} times as fast. To adopt it, put these keys into the entry, and run site.yml:\n"
        yield yaml.safe_dump([mask_keys(changes[chosen])], sort_keys=False, allow_unicode=True).rstrip()
        if risks.get(chosen):
            yield f"\nIts risk: {risks[chosen]}"
