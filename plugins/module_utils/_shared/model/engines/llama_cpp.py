"""llama.cpp's server."""

from __future__ import annotations

from typing import Any

from ...coerce import as_int
from ..flags import as_size, to_argv
from .kind import LOOPBACK, OWNED, PORT, EngineKind, Flags, Launch

# The name that we use for a flag, and its others. Letter case counts in the short ones.
_NAMES = """
    alias a; batch_size b; cache_ram cram; cache_type_k ctk; cache_type_v ctv; checkpoint_every_n_tokens cpent;
    cont_batching cb; cpu_mask C; cpu_mask_batch Cb; cpu_moe cmoe; cpu_range Cr; ctx_checkpoints ctxcp; ctx_size c;
    device dev; direct_io dio; embeddings embedding; fit_ctx fitc; fit_target fitt; flash_attn fa; hf_file hff;
    hf_repo hf hfr; hf_token hft; kv_offload kvo; kv_unified kvu; main_gpu mg; mmproj mm; model m; model_url mu;
    n_cpu_moe ncmoe; n_gpu_layers ngl gpu_layers; n_predict n predict; no_cont_batching nocb; no_direct_io ndio;
    no_kv_offload nkvo; no_kv_unified no_kvu; no_repack nr; override_tensor ot; parallel np; reasoning rea;
    reranking rerank; seed s; slot_prompt_similarity sps; special sp; split_mode sm; temp temperature;
    tensor_split ts; threads t; threads_batch tb; timeout to; ubatch_size ub; verbose v; verbosity lv;
    backend_sampling bs; cache_type_k_draft ctkd; cache_type_v_draft ctvd; n_gpu_layers_draft ngld gpu_layers_draft;
    model_draft md spec_draft_model hfd hfrd hf_repo_draft spec_draft_hf
"""
_ON_OR_OFF = ("fit", "flash_attn", "log_colors", "reasoning")
_HAVE_NO_NEGATION = ("cpu_moe", "embeddings", "metrics", "mlock", "reranking", "swa_full", "verbose")
_WEIGHTS = "Set the model's `repo`, as in org/name-GGUF:Q4_K_M, or its `path`."


class LlamaCpp(EngineKind):
    name = title = "llama.cpp"
    pattern = r"llama[-_.]?(cpp|server)"
    image = "ghcr.io/ggml-org/llama.cpp:server-cuda13"
    start = r"llama-server|llama serve"
    program = ("llama-server",)
    entry_points = {program: (), ("tools.sh",): ("--server",)}
    spellings = {other: name for name, *others in map(str.split, _NAMES.split(";")) for other in others}
    owned = {
        **OWNED,
        **dict.fromkeys(("docker_repo", "hf_file", "hf_repo", "model_url", "models_dir", "models_preset"), _WEIGHTS),
        **dict.fromkeys(("api_key_file", "LLAMA_API_KEY"), "Set spark_vllm_api_key."),
        "alias": "Set the model's `name` and `aliases`.",
        "api_prefix": "Remove it: the edge decides the routes.",
        "rpc": "Remove it: only vLLM spans Sparks here.",
        "sleep_idle_seconds": "Set the model's `on_demand` and `idle_minutes`.",
        "tools": "Remove it: it would let every client read files and run commands in the container.",
    }
    flag_variables = "LLAMA_ARG_"
    task_flags = {"rerank": "reranking", "embed": "embeddings"}
    formats = ("gguf",)
    has_whole_help = True
    progress = "llamacpp:n_decode_total"
    load = ("llamacpp:requests_processing", "llamacpp:requests_deferred", "llamacpp:tokens_predicted_total")

    def arguments(self, launch: Launch) -> list[str]:
        has_projector = launch.projector and launch.flags.get("mmproj") is not False
        flags = {
            **({"chat_template_file": launch.chat_template} if launch.chat_template else {}),
            **self.task_switch(launch.task),
            **launch.flags,
            **({"mmproj": launch.projector} if has_projector and "mmproj" not in launch.flags else {}),
            "alias": launch.names[0],
            "host": LOOPBACK,
            "metrics": True,
        }
        return ["--model", launch.model, *to_argv(flags), "--port", PORT]

    def context(self, flags: Flags) -> int:
        """Slots that are asked for divide it, unless they share one cache."""
        return int(flags.get("ctx_size", 0)) // (1 if flags.get("kv_unified") else max(1, flags.get("parallel", 1)))

    def sized(self, flags: Flags, share: float) -> dict[str, Any]:
        """Its store of old prompts would grow to 8 GiB long after the start that is measured."""
        return {"cache_ram": 0, **flags}

    def calls_tools(self, flags: Flags) -> bool:
        return bool(flags.get("jinja"))

    def read_value(self, name: str, value: Any, label: str) -> Any:
        if name in _ON_OR_OFF and isinstance(value, bool):  # YAML has read the word as a switch.
            return "on" if value else "off"
        if name == "ctx_size" and value != 0:
            return as_size(value, label)
        if name == "parallel":
            return as_int(value, label, minimum=-1)
        return None if name in _HAVE_NO_NEGATION and value is False else value
