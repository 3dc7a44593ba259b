"""What the forecast concludes. The unified_memory_budget module documents each field."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

from .pool import Pool

# For each model's name, the settings to lay over its entry. None removes a flag.
Change = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class ModelForecast:
    name: str
    verdict: str
    max_model_len: int
    request_gib: float
    kv_gib: float
    kv_gib_range: tuple[float, float]
    max_concurrency: float
    weights_gib: float
    budget_gib: float
    peak_gib: float
    max_jobs: int
    gapless: bool
    vllm_args: dict[str, Any]
    notes: tuple[str, ...]
    basis: str
    measured: tuple[str, ...]
    guessed: tuple[str, ...]

    def to_wire(self) -> dict[str, Any]:
        return asdict(self, dict_factory=_with_lists)


@dataclass(frozen=True)
class Assessment:
    verdict: str
    reasons: tuple[str, ...]
    changes: tuple[Change, ...]
    host_left_gib: float
    pool: Pool
    models: tuple[ModelForecast, ...]
    report: str = ""

    @property
    def warnings(self) -> list[str]:
        return [note for model in self.models for note in model.notes]

    def to_wire(self) -> dict[str, Any]:
        return asdict(self, dict_factory=_with_lists)


def _with_lists(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: list(value) if isinstance(value, tuple) else value for name, value in fields}
