"""The forecast as text for a person: a table, a bar of the pool, and the reasons."""

from __future__ import annotations

import textwrap
from collections.abc import Container, Sequence

from .assessment import Assessment, ModelForecast
from .pool import Pool

_BAR_WIDTH = 80
_TEXT_WIDTH = 100
_POOLS = {"unified": "unified memory", "discrete": "GPU memory", "cpu": "memory, with no GPU"}
LEGEND = (
    "Sizes are GiB. Users are requests that each fill the context; shorter ones fit in greater number.\n"
    "Peak counts the kernel compilers of a first start, which get as much memory as is spare."
)


def render(result: Assessment, gapless: Container[str]) -> str:
    header = ("Model", "Verdict", "Context", "Users", "Weights", "KV cache", "Budget", "Peak", "Switch")
    rows = [(*columns(model), "no gap" if model.name in gapless else "gap") for model in result.models]
    paragraphs = [
        f"Verdict: {result.verdict}\n{describe_pool(result.pool)}",
        table(header, rows),
        _bar(result),
        *(["\n".join(map(_basis, result.models))] if result.models else []),
        *(wrap(reason) for reason in result.reasons),
        f"{LEGEND}\nSwitch says whether clients wait while a change restarts the model.",
    ]
    return "\n\n".join(paragraphs)


def describe_pool(pool: Pool) -> str:
    if pool.assumed:
        return f"Pool: {pool.total_gib:.1f} GiB of {_POOLS[pool.kind]}, assumed and idle; no host was asked"
    running = f", and {pool.running_gib:.1f} held by running engines" if pool.running_gib else ""
    return f"Pool: {pool.total_gib:.1f} GiB of {_POOLS[pool.kind]}; {pool.available_gib:.1f} available{running}"


def columns(model: ModelForecast) -> tuple[str, ...]:
    low, high = model.kv_gib_range
    is_forecast = bool(model.max_concurrency or model.request_gib)
    spread = f" ({low:.0f}-{high:.0f})" if high > low else ""
    return (
        model.name,
        model.verdict,
        f"{model.max_model_len:,}" if model.max_model_len else "-",
        f"{int(model.max_concurrency)}" if is_forecast else "-",
        f"{model.weights_gib:.1f}",
        f"{model.kv_gib:.1f}{spread}" if is_forecast else "-",
        f"{model.budget_gib:.1f}",
        f"{model.peak_gib:.1f}",
    )


def table(header: Sequence[str], rows: Sequence[Sequence[str]], words: int = 2) -> str:
    """The first columns are words and stand left; the others stand right."""
    widths = [max(map(len, column)) for column in zip(header, *rows)]
    lines = [
        [cell.ljust(width) if at < words else cell.rjust(width) for at, (cell, width) in enumerate(zip(row, widths))]
        for row in (header, ["-" * width for width in widths], *rows)
    ]
    return "\n".join("  ".join(line).rstrip() for line in lines)


def wrap(text: str) -> str:
    return textwrap.fill(text, _TEXT_WIDTH, initial_indent="* ", subsequent_indent="  ", break_on_hyphens=False)


def _basis(model: ModelForecast) -> str:
    known = {"Measured on this host": model.measured, "Guessed": model.guessed}
    parts = [f"{how}: {', '.join(figures)}." for how, figures in known.items() if figures]
    rest = "The rest is computed." if parts else "Computed for a known architecture."
    if not (model.max_concurrency or model.request_gib):
        rest = "Its budget is its memory_gib, or what a start took beyond that."
    return f"{model.name}: {' '.join([*parts, rest])}"


def _bar(result: Assessment) -> str:
    pool, left = result.pool, result.host_left_gib
    weights = sum(model.weights_gib for model in result.models)
    kv = sum(model.kv_gib for model in result.models)
    budgets = sum(model.budget_gib for model in result.models)
    parts = [
        ("W", "weights", weights),
        ("o", "overhead", max(0.0, budgets - weights - kv)),
        ("K", "KV cache", kv),
        (".", "spare", max(0.0, left - pool.reserve_gib)),
        ("R", "reserve", max(0.0, min(left, pool.reserve_gib))),
    ]
    cells_per_gib = _BAR_WIDTH / max(pool.total_gib, sum(size for *_, size in parts))
    bar, end = "", 0.0
    for mark, _, size in parts:
        end += size
        bar += mark * (round(end * cells_per_gib) - len(bar))
    legend = "   ".join(f"{mark} {label} {size:.1f}" for mark, label, size in parts if size >= 0.05)
    limit = pool.total_gib - pool.reserve_gib
    pointer = [f"budgets may reach {limit:.1f} ^".rjust(round(limit * cells_per_gib) + 1)] if budgets > limit else []
    return "\n".join([f"[{bar}]", *pointer, f" {legend}"])
