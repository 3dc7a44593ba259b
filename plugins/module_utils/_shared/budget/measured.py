"""What a start really took: read from vLLM's log, and handed back to the next forecast."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from ..coerce import as_gib, as_mapping, suggest
from ..errors import SparkedgeError
from ..model.engines.vllm import VLLM
from ..model.flags import SIZING_FLAGS, Dialect

_START = "Initializing a V1 LLM engine"
_NUMBER = r"(\d+(?:\.\d+)?)"
_WEIGHTS = re.compile(rf"Model loading took {_NUMBER} ?GiB")
_CACHES = tuple(
    re.compile(pattern)
    for pattern in (
        rf"Available KV cache memory: {_NUMBER} GiB",
        rf"reserved {_NUMBER} GiB memory for KV Cache",  # pinned
        rf"set \({_NUMBER}/[\d.]+\) GiB for KV cache",  # on a CPU
    )
)
_CONCURRENCY = re.compile(rf"Maximum concurrency for [\d,]+ tokens per request: {_NUMBER}x")

_NO_MEMORY = re.compile(
    r".*_parser|.*chat_template.*|enable_auto_tool_choice|.*generation_config|.*_log_.*|long_prefill.*"
)
_SIZING = (*SIZING_FLAGS, "max_num_seqs")
_SCHEDULING = (
    "async_scheduling",
    "enable_chunked_prefill",
    "enable_prefix_caching",
    "enforce_eager",
    "kv_cache_dtype",
    "max_model_len",
    "max_num_batched_tokens",
)


@dataclass(frozen=True)
class Measured:
    """One good start of a model and image on one host. None is a figure that the start did not give."""

    weights_gib: float | None = None
    kv_gib: float | None = None
    max_concurrency: float | None = None
    available_before_gib: float | None = None  # MemAvailable just before the start
    lowest_available_gib: float | None = None
    vllm_args: dict[str, Any] | None = None  # the forecast's flags at that start; None for those of the plan at hand

    @classmethod
    def from_wire(cls, wire: object, where: str, dialect: Dialect = VLLM) -> Measured:
        given = {key: value for key, value in as_mapping(wire, where).items() if value not in (None, "")}
        known = [field.name for field in fields(cls)]
        if unknown := min(given.keys() - known, default=None):
            raise SparkedgeError(f"{where} has an unknown key '{unknown}'.{suggest(unknown, known)}")
        flags = dialect.clean_flags(given.pop("vllm_args"), f"{where}.vllm_args") if "vllm_args" in given else None
        return cls(**{key: as_gib(value, f"{where}.{key}") for key, value in given.items()}, vllm_args=flags)

    def to_wire(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def request_gib(self) -> float | None:
        return self.kv_gib / self.max_concurrency if self.kv_gib and self.max_concurrency else None

    @property
    def taken_gib(self) -> float | None:
        """The most by which the host's available memory fell."""
        if self.available_before_gib is None or self.lowest_available_gib is None:
            return None
        return max(0.0, self.available_before_gib - self.lowest_available_gib)

    def taken_with(self, flags: Mapping[str, Any]) -> Measured:
        """The same figures, with these as their flags unless they name their own."""
        return self if self.vllm_args is not None else replace(self, vllm_args=dict(flags))

    def is_same_start(self, flags: Mapping[str, Any]) -> bool:
        return not self._differences(flags)

    def is_same_but_for_size(self, flags: Mapping[str, Any]) -> bool:
        return self._differences(flags) <= {*_SIZING}

    def has_same_weights(self, flags: Mapping[str, Any]) -> bool:
        return self._differences(flags) <= {*_SIZING, *_SCHEDULING}

    def _differences(self, flags: Mapping[str, Any]) -> set[str]:
        then = flags if self.vllm_args is None else self.vllm_args
        return {
            name for name in {*then, *flags} if then.get(name) != flags.get(name) and not _NO_MEMORY.fullmatch(name)
        }


def read_startup_log(log: str) -> Measured:
    """The figures of the last start in an engine's log. Among ranks, the most weights and the least cache count."""
    log = log.rpartition(_START)[2]
    return Measured(
        weights_gib=max(map(float, _WEIGHTS.findall(log)), default=None),
        kv_gib=min((float(size) for pattern in _CACHES for size in pattern.findall(log)), default=None),
        max_concurrency=min(map(float, _CONCURRENCY.findall(log)), default=None),
    )
