"""The arguments that spark_preflight and spark_release share."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from ..._shared.model.wire import Wire
from ..agent.key import clean_key
from ..host.fabric import Fabric
from ..weights.source import parse_cache_dir

DEPLOYMENT_OPTIONS = {
    "host": {"type": "str", "required": True},
    "api_key": {"type": "raw", "required": True, "no_log": True},
    "cache_dir": {"type": "str", "default": "/srv/huggingface/hub"},
    "gpu": {"type": "bool", "default": True},
    "fabrics": {"type": "dict", "default": {}},
    "allow_tcp": {"type": "bool", "default": False},
}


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
