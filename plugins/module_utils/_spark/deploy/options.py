"""What the preflight and the staging are both told about their host."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from ..._shared.model.wire import Wire
from ..agent.key import clean_key
from ..host.fabric import Fabric
from ..weights.source import parse_cache_dir


@dataclass(frozen=True)
class Host:
    name: str
    key: str = field(repr=False)
    cache_dir: Path
    gpu: bool
    fabrics: dict[str, Fabric]  # of every host that is in a group
    allow_tcp: bool

    @classmethod
    def from_wire(cls, params: Wire) -> Host:
        key, cache_dir = clean_key(params["api_key"], "spark_vllm_api_key"), parse_cache_dir(params["cache_dir"])
        fabrics = {host: Fabric.from_wire(fabric) for host, fabric in params["fabrics"].items()}
        return cls(params["host"], key, cache_dir, params["gpu"], fabrics, params["allow_tcp"])
