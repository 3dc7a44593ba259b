"""A model's figures beside those that its profile publishes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict

from ...agent.release import Release
from ...host.gpu import Gpu
from .load import Run
from .prompts import RANDOM, SILENCE
from .recordings import SECONDS

# Each heading, and the field of a run that stands under it.
COLUMNS = {
    "streams": "streams",
    "tokens/s": "tokens_per_second",
    "published": "published",
    "first token, ms": "first_token_ms",
    "lowest available, GiB": "lowest_available_gib",
}
TEXT_COLUMNS = {**COLUMNS, "prompts": "prompts", "draft accepted, %": "accepted_percent"}
SPEECH_COLUMNS = {
    "streams": "streams",
    "recordings/s": "requests_per_second",
    "lowest available, GiB": "lowest_available_gib",
}


def table(release: Release, runs: Sequence[Run], gpu: Gpu | None) -> str:
    speed = release.entry.published_speed or {}
    published = {int(streams): figure for streams, figure in speed.get("tokens_per_second", {}).items()}
    columns = _columns(runs)
    lines = [
        f"{release.name} on vLLM {release.image.vllm_version}, {gpu.name if gpu else 'no GPU'}",
        "  ".join(columns),
    ]
    for streams in sorted({*(run.streams for run in runs), *published}):
        # A figure that was published for another number of streams gets a row of its own.
        for row in [asdict(run) for run in runs if run.streams == streams] or [{"streams": streams}]:
            row["published"] = published.get(streams)
            cells = ("-" if row.get(field) is None else str(row[field]) for field in columns.values())
            lines.append("  ".join(cell.rjust(len(heading)) for cell, heading in zip(cells, columns)))
    lines += {run.prompts: _describe_request(run) for run in runs}.values()
    if published:
        lines.append(f"The published figures are their source's, from its own prompts. {speed.get('note', '')}".strip())
    return "\n".join(lines)


def _columns(runs: Sequence[Run]) -> dict[str, str]:
    if any(run.prompts == SILENCE for run in runs):
        return SPEECH_COLUMNS
    return TEXT_COLUMNS if any(run.prompts != RANDOM or run.accepted_percent is not None for run in runs) else COLUMNS


def _describe_request(run: Run) -> str:
    if run.prompts == SILENCE:
        return f"Each recording is about {SECONDS} s of silence. Speech is slower, by the time that its words take."
    which = "Each random request" if run.prompts == RANDOM else f"A request for {run.prompts}, on average"
    return f"{which}: {run.prompt_tokens} tokens in, {run.output_tokens} out."
