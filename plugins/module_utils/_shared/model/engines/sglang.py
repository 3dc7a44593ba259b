"""SGLang's server."""

from __future__ import annotations

import math
from typing import Any

from ...coerce import as_fraction
from ..flags import as_size, to_argv
from .kind import CACHE_MOUNT, LOOPBACK, OWNED, PORT, EngineKind, Flags, Launch

# Of memory_gib. On a GB10, its tuner and graphs have taken 25 to 40 GB more (hasso5703/dgx-spark-qwen38).
_STATIC_SHARE = 0.65


class Sglang(EngineKind):
    name, title, pattern = "sglang", "SGLang", "sglang"
    image = "lmsysorg/sglang:latest-cu130"
    start = r"(uv run )?(python[\d.]*( -u)? -m sglang\.launch_server|sglang serve)"
    program = ("python3", "-m", "sglang.launch_server")
    entry_points = {("sglang.launch_server",): (), ("sglang", "serve"): (), ("sglang",): ("serve",)}
    environment = {
        "SGLANG_CACHE_DIR": f"{CACHE_MOUNT}/sglang",
        "TORCHINDUCTOR_CACHE_DIR": f"{CACHE_MOUNT}/inductor",
        "SGLANG_ENABLE_HEALTH_ENDPOINT_GENERATION": "0",  # or /health takes a second, and counts as work
    }
    spellings = {
        "model_path": "model",
        "speculative_draft_model": "speculative_draft_model_path",
        "tensor_parallel_size": "tp_size",
        "tp": "tp_size",
    }
    owned = {
        **OWNED,
        **dict.fromkeys(("dist_init_addr", "nnodes", "node_rank"), "Remove it: only vLLM spans Sparks here."),
        "admin_api_key": "Remove it: only root on the Spark reaches those routes.",
        "config": "Write its flags in engine_args.",
    }
    task_flags = {"embed": "is_embedding", "rerank": "is_embedding"}
    formats = ("safetensors",)
    progress = r"sglang:(?:realtime_tokens_total|generation_tokens_total|token_usage)"
    load = ("sglang:num_running_reqs", "sglang:num_queue_reqs", "sglang:generation_tokens_total")

    def arguments(self, launch: Launch) -> list[str]:
        flags = {
            **({"chat_template": launch.chat_template} if launch.chat_template else {}),
            **self.task_switch(launch.task),
            "enable_cache_report": True,
            **launch.flags,
            "enable_metrics": True,
            "host": LOOPBACK,
            "served_model_name": launch.names[0].replace(":", "-"),  # After a colon it expects an adapter.
        }
        return ["--model-path", launch.model, *to_argv(flags), "--port", PORT]

    def context(self, flags: Flags) -> int:
        return int(flags.get("context_length", 0))

    def sized(self, flags: Flags, share: float) -> dict[str, Any]:
        """Its own default takes most of the machine. The fraction is of what is free, so this one errs low."""
        return {"mem_fraction_static": max(0.01, math.floor(share * _STATIC_SHARE * 100) / 100), **flags}

    def claimed_share(self, flags: Flags) -> float:
        return float(flags.get("mem_fraction_static", 0))

    def calls_tools(self, flags: Flags) -> bool:
        return bool(flags.get("tool_call_parser"))

    def read_value(self, name: str, value: Any, label: str) -> Any:
        if name == "mem_fraction_static":
            return as_fraction(value, label)
        if name == "context_length":
            return as_size(value, label)
        return None if value is False else value  # Its switches have no negation.
