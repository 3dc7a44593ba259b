"""What the forecast knows of one model: its config.json, its size, its flags and its vLLM."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..coerce import as_mapping
from ..model.engines.kind import EngineKind
from ..model.engines.vllm import VLLM
from ..model.flags import PARALLEL_SIZES
from .measured import Measured

NEWEST_KNOWN = (0, 35)
# Where the version is unknown, the first is assumed, or the second if the build cannot be that old.
_ASSUMED_VERSION, _ASSUMED_LATE_VERSION = (0, 21), (0, 30)
# The families whose layers share packed blocks, which came with 0.30.
_PACKED_FAMILIES = ("glm5next", "qwen4exp")
# A fork without tags numbers itself by its commits. Those of May 2026, the time of 0.21, had about 17,000.
_LATE_COMMITS = 18000

_NESTED = ("thinker_config", "text_config", "llm_config", "language_config", "transformer_layer_config")
_VISION_TOWERS = ("mm_vision_tower", "vision_config", "vision_encoder", "visual")
_OTHER_NAMES = {
    "hidden_size": ("n_embd", "d_model", "dim"),
    "max_position_embeddings": (
        "n_positions",
        "max_seq_len",
        "max_target_positions",
        "seq_length",
        "max_sequence_length",
    ),
    "num_attention_heads": ("n_head", "n_heads", "num_heads"),
    "num_hidden_layers": ("n_layer", "n_layers", "num_layers"),
    "num_key_value_heads": ("n_kv_heads", "num_kv_heads", "multi_query_group_num", "num_attention_groups"),
    "layer_types": ("layers_block_type",),
    "rope_scaling": ("rope_parameters",),
    "mamba_num_heads": ("mamba_n_heads",),
    "mamba_head_dim": ("mamba_d_head",),
    "n_groups": ("mamba_n_groups",),
    "ssm_state_size": ("mamba_d_state",),
    "conv_kernel": ("mamba_d_conv",),
    "chunk_size": ("mamba_chunk_size",),
}
# What Transformers fills in where a published config.json is silent.
_FAMILY_DEFAULTS: dict[str, dict[str, Any]] = {
    "cohere2": {"sliding_window_pattern": 4},
    "gemma2": {"sliding_window_pattern": 2, "sliding_window": 4096, "head_dim": 256},
    "gemma3": {
        "sliding_window_pattern": 6,
        "sliding_window": 4096,
        "head_dim": 256,
        "num_attention_heads": 8,
        "num_key_value_heads": 4,
        "max_position_embeddings": 131072,
    },
    "glm5next": {"linear_num_heads": 64, "linear_head_dim": 128, "linear_conv_kernel_dim": 4},
    "gptoss": {"sliding_window_pattern": 2, "sliding_window": 128, "head_dim": 64},
    "mistral": {"sliding_window_pattern": 0},
    "mixtral": {"sliding_window_pattern": 0},
    "phi3": {"sliding_window_pattern": 0},
    "qwen4exp": {"hc_count": 4, "ngram_size": 3, "ple_conv_kernel_size": 4},
    "starcoder2": {"sliding_window_pattern": 0},
    "whisper": {"max_source_positions": 1500, "max_position_embeddings": 448},
}


@dataclass(frozen=True)
class Model:
    name: str
    model_config: Mapping[str, Any]
    checkpoint_gib: float | None
    flags: Mapping[str, Any] = field(default_factory=dict)
    env: Mapping[str, str] = field(default_factory=dict)
    version: tuple[int, int] | None = None
    concurrency: int | None = None
    accept_risk: bool = False
    on_demand: bool = False
    start_seconds: float | None = None  # of its last start
    generates: bool = True
    draft_config: Mapping[str, Any] | None = None
    draft_gib: float | None = None
    adapters_gib: float = 0.0
    measured: Measured | None = None
    hosts: int | None = None  # None where the caller does not say, so that each rank is taken to have one
    max_utilization: float | None = None
    obstacles: tuple[str, ...] = ()
    commits: int = 0  # the N of a version such as 0.1.devN
    engine: EngineKind = VLLM
    memory_gib: float | None = None  # for an engine with no forecast

    @property
    def assumed_version(self) -> tuple[int, int]:
        is_late = self.is_packed or self.commits >= _LATE_COMMITS
        return self.version or (_ASSUMED_LATE_VERSION if is_late else _ASSUMED_VERSION)

    def since(self, major: int, minor: int) -> bool:
        return self.assumed_version >= (major, minor)

    @cached_property
    def config(self) -> dict[str, Any]:
        """The language model's settings in one flat mapping, under today's names and with hf_overrides applied."""
        config: dict[str, Any] = {}
        for source in (self.model_config, as_mapping(self.flags.get("hf_overrides"), "hf_overrides")):
            flat = dict(source)
            for key in _NESTED:
                flat.update(as_mapping(flat.pop(key, None), key))
            config.update({key: _whole(value) for key, value in flat.items() if value is not None})
        for name, others in _OTHER_NAMES.items():
            for other in (other for other in others if other in config):
                config.setdefault(name, config[other])
        if _family(config) == "whisper":  # Its plain names are the encoder's, and only the decoder keeps a cache.
            decoder = {"num_hidden_layers": "decoder_layers", "num_attention_heads": "decoder_attention_heads"}
            config.update({name: config[other] for name, other in decoder.items() if other in config})
        return {**_FAMILY_DEFAULTS.get(_family(config), {}), **config}

    @property
    def family(self) -> str:
        """The architecture in one spelling: gpt_oss and GptOssForCausalLM are both "gptoss"."""
        return _family(self.config)

    @property
    def is_packed(self) -> bool:
        return self.family in _PACKED_FAMILIES

    @property
    def is_compressed(self) -> bool:
        """Whether config.json has DeepSeek V4's whole geometry."""
        needed = {"compress_ratios", "head_dim", "index_head_dim", "num_hidden_layers", "sliding_window"}
        return self.family == "deepseekv4" and needed <= self.config.keys() and 4 in self.config["compress_ratios"]

    @property
    def has_latent_cache(self) -> bool:
        return self.is_compressed or bool(self.config.get("kv_lora_rank") and self.env.get("VLLM_MLA_DISABLE") != "1")

    @property
    def tensor_parallel(self) -> int:
        return int(self.flags.get("tensor_parallel_size", 1))

    @property
    def ranks(self) -> int:
        return math.prod(int(self.flags.get(size, 1)) for size in PARALLEL_SIZES)

    @property
    def takes_pictures(self) -> bool:
        limit = re.search(r"image\W+(?:count\W+)?(\d+)", str(self.flags.get("limit_mm_per_prompt")))
        is_off = self.flags.get("language_model_only") or (limit and not int(limit[1]))
        return not is_off and any(key in self.config for key in _VISION_TOWERS)

    @property
    def speculation(self) -> dict[str, Any]:
        return as_mapping(self.flags.get("speculative_config"), "speculative_config")

    @property
    def speculative_tokens(self) -> int:
        return int(self.speculation.get("num_speculative_tokens") or 1) if self.speculation else 0

    @property
    def draft_method(self) -> str:
        """Where no method is given, vLLM reads it from the draft's name."""
        name = str(self.speculation.get("method") or self.speculation.get("model") or "mtp").lower()
        methods = ("ngram", "suffix", "eagle", "dflash", "dspark", "mtp")
        return next((method for method in methods if method in name), "draft_model")

    @property
    def drafter(self) -> str | None:
        """ "mtp" for layers in the model's own checkpoint, "model" for a second model, None for no memory."""
        if not self.speculation or self.draft_method in ("ngram", "suffix"):
            return None
        is_own = self.draft_method == "mtp" or (self.draft_method == "dspark" and not self.speculation.get("model"))
        return "mtp" if is_own else "model"

    @property
    def draft_ranks(self) -> int:
        return int(self.speculation.get("draft_tensor_parallel_size") or self.tensor_parallel)

    @property
    def drafts_in_parallel(self) -> bool:
        return self.draft_method in ("dflash", "dspark") or bool(self.speculation.get("parallel_drafting"))

    @property
    def mtp_layers(self) -> int:
        return int(self.config.get("mtp_num_hidden_layers") or self.config.get("num_nextn_predict_layers") or 1)

    @property
    def longest_context(self) -> int | None:
        """The max_model_len that vLLM derives from config.json."""
        length = self.config.get("max_position_embeddings")
        rope = as_mapping(self.config.get("rope_scaling"), "rope_scaling")
        kind = rope.get("rope_type") or rope.get("type")
        if length and kind not in (None, "llama3", "longrope", "su") and self.family != "gemma3":
            original = rope.get("original_max_position_embeddings", length) if kind == "yarn" else length
            length = original * (rope.get("factor") or 1)
        return int(length) if length else None


def _whole(value: Any) -> Any:
    """Some tools write 4 as 4.0."""
    if isinstance(value, list):
        return list(map(_whole, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _family(config: Mapping[str, Any]) -> str:
    name = str(config.get("model_type") or next(iter(config.get("architectures") or ()), ""))
    return name.partition("For")[0].lower().replace("_", "").replace("-", "").removesuffix("model").removesuffix("text")
