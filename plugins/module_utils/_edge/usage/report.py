"""Token usage for people: a table, a spreadsheet, and one page with a chart that needs nothing from the network."""

from __future__ import annotations

import csv
import io
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import astuple, fields, replace
from datetime import date, timedelta
from html import escape

from ..._usage.totals import Row, summed

HEADINGS = ("Client", "Model", "Requests", "Prompt", "Of which cached", "Completion", "All tokens")
# Okabe and Ito's colours, which people with colour blindness can tell apart. The last is for all further clients.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999999")
OTHERS = "(others)"
WIDTH, HEIGHT, LEFT, TOP = 800, 240, 64, 10
STYLE = """
body { font: 15px system-ui, sans-serif; max-width: 56rem; margin: 2rem auto; padding: 0 1rem; color: #222 }
svg text { font-size: 12px; fill: #555 }
table { border-collapse: collapse; width: 100%; margin-top: 1.5rem; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .6rem; border-bottom: 1px solid #ddd; text-align: right }
th:nth-child(-n+2), td:nth-child(-n+2) { text-align: left }
tr:last-child { font-weight: 600 }
span { white-space: nowrap; margin-right: 1rem }
"""


def as_csv(rows: Iterable[Row]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([[each.name for each in fields(Row)], *map(astuple, rows)])
    return text.getvalue()


def as_table(rows: Sequence[Row], first: str, last: str) -> str:
    if not rows:
        return f"No tokens were counted from {first} to {last}."
    cells = [HEADINGS, *_cells(rows)]
    widths = [max(map(len, column)) for column in zip(*cells)]
    lines = ["  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(line, "<<>>>>>", widths)) for line in cells]
    return "\n".join([f"Tokens from {first} to {last}, in days of UTC", *lines])


def as_page(rows: Sequence[Row], first: str, last: str) -> str:
    title = f"Tokens from {first} to {last}"
    head = "".join(f"<th>{heading}</th>" for heading in HEADINGS)
    body = "".join("<tr>" + "".join(f"<td>{escape(cell)}</td>" for cell in line) + "</tr>\n" for line in _cells(rows))
    content = f"{_chart(rows, first, last)}\n<table><tr>{head}</tr>\n{body}</table>" if rows else "<p>None.</p>"
    return (
        f'<!doctype html>\n<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">\n'
        f"<title>{title}</title><style>{STYLE}</style>\n<h1>{title}</h1>\n"
        f"<p>Prompt and completion tokens together, for each day of UTC.</p>\n{content}\n</html>\n"
    )


def _cells(rows: Sequence[Row]) -> list[tuple[str, ...]]:
    """The whole period's sums, largest first, and their total."""
    sums = sorted(summed(replace(row, day="") for row in rows), key=lambda row: -row.tokens)
    total = summed(replace(row, client="Total", model="") for row in sums)
    numbers = ("requests", "prompt_tokens", "cached_tokens", "completion_tokens", "tokens")
    return [(row.client, row.model, *(f"{getattr(row, name):,}" for name in numbers)) for row in sums + total]


def _chart(rows: Sequence[Row], first: str, last: str) -> str:
    start = date.fromisoformat(first)
    days = [str(start + timedelta(offset)) for offset in range((date.fromisoformat(last) - start).days + 1)]
    by_client: Counter[str] = Counter()
    for row in rows:
        by_client[row.client] += row.tokens
    named = [client for client, _ in by_client.most_common(len(COLOURS) - 1)]
    colours = dict(zip(named + [OTHERS] * (len(by_client) > len(named)), COLOURS))
    tokens: Counter[tuple[str, str]] = Counter()
    for row in rows:
        tokens[row.day, row.client if row.client in named else OTHERS] += row.tokens
    tallest = max(sum(tokens[day, client] for client in colours) for day in days)
    step = next(digit * 10**power for power in range(20) for digit in (1, 2, 5) if 5 * digit * 10**power >= tallest)
    top = (tallest // step + 1) * step
    shapes = []
    for level in range(0, top + 1, step):
        y = TOP + HEIGHT * (1 - level / top)
        shapes.append(f'<path d="M{LEFT} {y:.1f}h{WIDTH}" stroke="#ddd"/>')
        shapes.append(f'<text x="{LEFT - 8}" y="{y + 4:.1f}" text-anchor="end">{_short(level)}</text>')
    slot = WIDTH / len(days)
    for index, day in enumerate(days):
        middle, y, width = LEFT + slot * (index + 0.5), float(TOP + HEIGHT), min(slot * 0.8, 80)
        for client in (client for client in colours if tokens[day, client]):
            height = HEIGHT * tokens[day, client] / top
            y -= height
            shapes.append(
                f'<rect x="{middle - width / 2:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" '
                f'fill="{colours[client]}"><title>{escape(client)}, {day}: {tokens[day, client]:,}</title></rect>'
            )
        if index % (len(days) // 10 + 1) == 0:
            shapes.append(f'<text x="{middle:.1f}" y="{TOP + HEIGHT + 18}" text-anchor="middle">{day[5:]}</text>')
    legend = " ".join(f'<span><b style="color:{fill}">■</b> {escape(name)}</span>' for name, fill in colours.items())
    box = f"0 0 {LEFT + WIDTH + 20} {TOP + HEIGHT + 24}"
    return f'<svg viewBox="{box}" role="img" aria-label="Tokens by day">{"".join(shapes)}</svg>\n<p>{legend}</p>'


def _short(number: int) -> str:
    size, unit = next((each for each in ((10**9, "G"), (10**6, "M"), (1000, "k")) if number >= each[0]), (1, ""))
    return f"{number / size:g}{unit}"
