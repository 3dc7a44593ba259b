"""vLLM. A release's ID is a hash of its command line, so what this row writes must not change for an old entry."""

from __future__ import annotations

import difflib
import re
from typing import Any

from ...coerce import as_fraction, as_int
from ...errors import SparkedgeError
from ..flags import AUTO, GB10_GIB, as_size, to_argv
from ..task import TASKS
from .kind import CACHE_MOUNT, OWNED, PORT, EngineKind, Flags, Launch

# To vLLM an empty list allows every domain, so the default is one that cannot exist.
NO_MEDIA_DOMAINS = ["media.invalid"]
SWITCH = re.compile(r"(enable|disable)_.+|async_scheduling|enforce_eager|language_model_only|trust_remote_code")

_SIZES = ("kv_cache_memory_bytes", "max_model_len", "max_num_batched_tokens")
_COUNTS = (
    "block_size",
    "data_parallel_size",
    "decode_context_parallel_size",
    "max_lora_rank",
    "max_loras",
    "max_num_seqs",
    "num_gpu_blocks_override",
    "pipeline_parallel_size",
    "tensor_parallel_size",
)
# A forecast made without the image would pass over a slip in one of these, and be wrong.
_DECIDE_MEMORY = (*_SIZES, "gpu_memory_utilization", "kv_cache_dtype", "tensor_parallel_size")


class Vllm(EngineKind):
    name, title, pattern = "vllm", "vLLM", "vllm"
    start = (
        r"(uv run |python[\d.]* -m )?vllm(\.entrypoints\.cli\.main)? serve"
        r"|(uv run )?python[\d.]*( -u)? -m vllm\.entrypoints\.openai\.api_server"
    )
    program = ("vllm", "serve")
    entry_points = {program: (), ("vllm",): ("serve",), ("vllm.entrypoints.openai.api_server",): ("--model",)}
    environment = {
        "VLLM_NO_USAGE_STATS": "1",
        "VLLM_MEDIA_URL_ALLOW_REDIRECTS": "0",
        "VLLM_ENGINE_READY_TIMEOUT_S": "86400",  # spark_vllm_start_seconds is the one limit
        "VLLM_CACHE_ROOT": f"{CACHE_MOUNT}/vllm",
    }
    spellings = {
        "ac": "attention_config",
        "cc": "compilation_config",
        "dcp": "decode_context_parallel_size",
        "dp": "data_parallel_size",
        "ep": "enable_expert_parallel",
        "kv_cache_memory": "kv_cache_memory_bytes",  # the abbreviation that vLLM's own log recommends
        "o": "optimization_level",
        "pp": "pipeline_parallel_size",
        "q": "quantization",
        "sc": "speculative_config",
        "tp": "tensor_parallel_size",
    }
    owned = {
        **OWNED,
        **dict.fromkeys(("headless", "master_addr", "nnodes", "node_rank"), "Set the model's `nodes`."),
        "config": "Write its flags in vllm_args, where the memory forecast sees them.",
        "disable_log_stats": "Remove it: without vLLM's counters, a busy engine would be stopped as hung.",
        **dict.fromkeys(("SPARKEDGE_KEY", "VLLM_API_KEY"), "Set spark_vllm_api_key."),
    }
    formats = ("safetensors",)
    is_native = True
    limits = ""
    # The cache's use moves during a long prefill, while the token counters still stand.
    progress = r"vllm:(?:generation_tokens_total|prompt_tokens_total|kv_cache_usage_perc)"
    load = ("vllm:num_requests_running", "vllm:num_requests_waiting", "vllm:generation_tokens_total")

    def arguments(self, launch: Launch) -> list[str]:
        flags = {
            **({"chat_template": launch.chat_template} if launch.chat_template else {}),
            **({"scheduling_policy": "priority"} if TASKS[launch.task].generates else {}),
            **launch.flags,
            "allowed_media_domains": launch.flags.get("allowed_media_domains") or NO_MEDIA_DOMAINS,
            "host": "0.0.0.0",
            "served_model_name": launch.names,
        }
        if launch.ranks:
            flags.update(nnodes=len(launch.ranks), node_rank=launch.rank, master_addr=launch.ranks[0])
            flags["headless"] = bool(launch.rank) or None
        meter = [] if launch.rank else ["--middleware", "sparkedge._usage.meter.Meter"]
        return [launch.model, *to_argv(flags), *meter, "--port", PORT]

    def calls_tools(self, flags: Flags) -> bool:
        return bool(flags.get("enable_auto_tool_choice"))

    def spell_out(self, typed: str) -> str:
        flag = typed.strip().lstrip("-")
        # -O.mode is the older -cc.mode.
        return flag if re.fullmatch("O[0-3]", flag) else super().spell_out(re.sub(r"^O\.", "cc.", flag))

    def read_pair(self, typed: str, value: Any) -> tuple[str, Any]:
        level = re.fullmatch(r"-*O([0-3])", typed.strip())
        return ("O", None if value is None else int(level[1])) if level else (typed, value)

    def check_name(self, name: str, where: str) -> None:
        if name == "gpu_memory_utilization_gb":
            raise SparkedgeError(
                f"{where} has {name}, a flag of eugr's patched vLLM that the memory forecast cannot follow. "
                f"Set gpu_memory_utilization to that many GiB divided by {GB10_GIB}, or set `concurrency`."
            )
        if name not in _DECIDE_MEMORY:
            near = difflib.get_close_matches(name, _DECIDE_MEMORY, n=1, cutoff=0.86)
            near += [known for known in _DECIDE_MEMORY if len(name) > 5 and known.startswith(name)]
            if near:
                raise SparkedgeError(f"{where} has an unknown flag '{name}'. Did you mean '{near[0]}'?")

    def read_value(self, name: str, value: Any, label: str) -> Any:
        if name == "gpu_memory_utilization":
            return as_fraction(value, label)
        if name == "max_model_len" and str(value).lower() in ("auto", str(AUTO)):
            return AUTO
        if name in _SIZES:
            return as_size(value, label)
        if name in _COUNTS:
            return as_int(value, label, minimum=1)
        if name.endswith("dtype") and isinstance(value, str):
            return value.lower()
        return bool(value) if SWITCH.fullmatch(name) and value in (0, 1) else value


VLLM = Vllm()
