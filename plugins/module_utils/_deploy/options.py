"""The arguments that spark_preflight and spark_release share."""

from __future__ import annotations

DEPLOYMENT_OPTIONS = {
    "host": {"type": "str", "required": True},
    "api_key": {"type": "raw", "required": True, "no_log": True},
    "cache_dir": {"type": "str", "default": "/srv/huggingface/hub"},
    "gpu": {"type": "bool", "default": True},
    "fabrics": {"type": "dict", "default": {}},
    "allow_tcp": {"type": "bool", "default": False},
}
