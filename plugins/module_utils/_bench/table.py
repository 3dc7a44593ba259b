"""A model's figures beside those that its profile publishes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

HEADINGS = ("streams", "tokens/s", "published", "first token, ms", "lowest available, GiB")


def table(model: Mapping[str, Any]) -> str:
    setup, runs = model["setup"], {run["streams"]: run for run in model["runs"]}
    speed = setup["published_speed"] or {}
    published = {int(streams): figure for streams, figure in speed.get("tokens_per_second", {}).items()}
    rows: list[tuple[object, ...]] = [HEADINGS]
    # A figure that was published for another number of streams gets a row of its own.
    for streams in sorted({*runs, *published}):
        run = runs.get(streams, {})
        measured = (run.get("first_token_ms"), run.get("lowest_available_gib"))
        rows.append((streams, run.get("tokens_per_second"), published.get(streams), *measured))
    lines = [f"{model['name']} on vLLM {setup['vllm_version']}, {setup['gpu'] or 'no GPU'}"]
    for row in rows:
        cells = ("-" if cell is None else str(cell) for cell in row)
        lines.append("  ".join(cell.rjust(len(heading)) for cell, heading in zip(cells, HEADINGS)))
    if model["runs"]:
        lines.append("Each request: {prompt_tokens} tokens in, {output_tokens} out.".format(**model["runs"][0]))
    if published:
        lines.append(f"The published figures are their source's, from its own prompts. {speed.get('note', '')}".strip())
    return "\n".join(lines)
