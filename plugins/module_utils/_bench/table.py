"""A model's figures beside those that its profile publishes."""

from __future__ import annotations

from collections.abc import Sequence

from .._engine.release import Release
from .._host.gpu import Gpu
from .load import Run

HEADINGS = ("streams", "tokens/s", "published", "first token, ms", "lowest available, GiB")


def table(release: Release, runs: Sequence[Run], gpu: Gpu | None) -> str:
    speed, measured = release.entry.published_speed or {}, {run.streams: run for run in runs}
    published = {int(streams): figure for streams, figure in speed.get("tokens_per_second", {}).items()}
    rows: list[tuple[object, ...]] = [HEADINGS]
    # A figure that was published for another number of streams gets a row of its own.
    for streams in sorted({*measured, *published}):
        run = measured.get(streams)
        rest = (run.first_token_ms, run.lowest_available_gib) if run else (None, None)
        rows.append((streams, run and run.tokens_per_second, published.get(streams), *rest))
    lines = [f"{release.name} on vLLM {release.image.vllm_version}, {gpu.name if gpu else 'no GPU'}"]
    for row in rows:
        cells = ("-" if cell is None else str(cell) for cell in row)
        lines.append("  ".join(cell.rjust(len(heading)) for cell, heading in zip(cells, HEADINGS)))
    if runs:
        lines.append(f"Each request: {runs[0].prompt_tokens} tokens in, {runs[0].output_tokens} out.")
    if published:
        lines.append(f"The published figures are their source's, from its own prompts. {speed.get('note', '')}".strip())
    return "\n".join(lines)
