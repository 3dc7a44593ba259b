"""What an engine holds beside its KV cache: weights, overhead, and the peak while it loads."""

from __future__ import annotations

import json
import math
from typing import NamedTuple

from ..coerce import as_gib, as_mapping
from ..meminfo import GIB
from .guess import OVERHEAD, WEIGHTS, Guess
from .model import Model
from .pool import CPU, DISCRETE, UNIFIED, Pool


class Estimate(NamedTuple):
    low: float
    likely: float
    high: float

    @classmethod
    def exactly(cls, value: float) -> Estimate:
        return cls(value, value, value)

    def times(self, factor: float) -> Estimate:
        return Estimate(*(value * factor for value in self))

    def plus(self, other: Estimate) -> Estimate:
        """The sum of two estimates whose errors have nothing to do with each other."""
        likely = self.likely + other.likely
        below = math.hypot(self.likely - self.low, other.likely - other.low)
        above = math.hypot(self.high - self.likely, other.high - other.likely)
        return Estimate(likely - below, likely, likely + above)


# Resident weights over the checkpoint's size in public GB10 logs, which docs/contributing/forecast.md names.
_WHOLE_MODEL = Estimate(0.98, 1.005, 1.02)
_WITHOUT_TOWERS = Estimate(0.955, 0.975, 1.0)
_PADDED_FOR_MARLIN = Estimate(1.0, 1.085, 1.1)

# Budget less weights less KV cache in the same logs, in GiB, by max_num_batched_tokens.
_OVERHEAD = {4096: Estimate(1.5, 4.8, 11.5), 32768: Estimate(10.0, 13.3, 20.0), 65536: Estimate(12.0, 16.0, 22.0)}
# The engine's own processes. On a GB10 they are part of the overhead, and on a CPU they are all of it.
_PROCESSES = Estimate(1.0, 1.9, 3.0)

# fastsafetensors is reported to run out of memory where the weights exceed four fifths of it.
_STAGING = 1.25
# What InstantTensor's buffers took from the KV cache in MiaAI-Lab/GLM-5.3-Flash-EXL3-2x-DGX-Sparks#204.
_INSTANTTENSOR = Estimate(0.0, 4.4, 4.4)
# What one picture of 4096 by 4096 added to Qwen3.6 35B on an H100, on the GPU and the host together.
_PICTURE_GIB = 4.4
_QUANTIZED_AT_LOAD = ("bitsandbytes", "fp8", "mxfp8")


def weights(model: Model, pool: Pool, guesses: list[Guess]) -> Estimate:
    """GiB on one rank."""
    if pool.kind != CPU and _uses_marlin_mxfp4(model):
        share = _PADDED_FOR_MARLIN
    else:
        share = _WITHOUT_TOWERS if model.flags.get("language_model_only") else _WHOLE_MODEL
    stored = model.config.get("dtype") or model.config.get("torch_dtype")
    widened = 2 if model.flags.get("dtype") in ("float", "float32") and stored != "float32" else 1
    if model.flags.get("quantization") in _QUANTIZED_AT_LOAD and "quantization_config" not in model.config:
        guesses.append(Guess(WEIGHTS, "what quantization at load time saves is unknown, and is not counted"))
    gib = _shard_gib(model) * widened - _table_on_disk_gib(model, guesses)
    return share.times(max(0.0, gib) + _draft_gib(model, guesses) + _adapters_gib(model))


def overhead(model: Model, pool: Pool, batched_tokens: int, guesses: list[Guess]) -> Estimate:
    """Activations, graphs, the CUDA context and what the loader keeps, in GiB."""
    if pool.kind == CPU:
        return _PROCESSES
    few, many = (4096, 32768) if batched_tokens <= 32768 else (32768, 65536)
    way = max(0, batched_tokens - few) / (many - few)
    outside = _PROCESSES.likely if pool.kind == DISCRETE else 0
    usual = Estimate(*(max(0.5, a + (b - a) * way - outside) for a, b in zip(_OVERHEAD[few], _OVERHEAD[many])))
    if pool.kind == UNIFIED and model.flags.get("load_format") == "instanttensor":
        guesses.append(Guess(OVERHEAD, f"instanttensor is taken to keep {_INSTANTTENSOR.likely} GiB, as in one report"))
        return usual.plus(_INSTANTTENSOR)
    return usual


def offloaded_gib(model: Model, pool: Pool) -> float:
    """One rank's share of the KV cache that vLLM moves "to the CPU". That is other memory only for a discrete GPU."""
    transfer = as_mapping(model.flags.get("kv_transfer_config"), "kv_transfer_config")
    connector = as_mapping(transfer.get("kv_connector_extra_config"), "kv_connector_extra_config")
    gib = as_gib(model.flags.get("kv_offloading_size", 0), "kv_offloading_size")
    ranks = model.tensor_parallel * int(model.flags.get("pipeline_parallel_size", 1))
    return 0.0 if pool.kind == DISCRETE else (gib or float(connector.get("cpu_bytes_to_use", 0)) / GIB) / ranks


def load_peak(model: Model, pool: Pool) -> tuple[float, str]:
    """The most that loading takes before the KV cache exists, whatever the utilization, and what takes it."""
    if pool.kind != UNIFIED:
        return 0.0, ""
    if _uses_marlin_mxfp4(model):
        return 2 * _shard_gib(model), "repacking its MXFP4 weights for Marlin"
    if _is_nvfp4(model) and not model.since(0, 24):
        return 2 * _shard_gib(model), "repacking its NVFP4 weights, which vLLM does in less memory from 0.24.0"
    if model.flags.get("load_format") == "fastsafetensors":
        return _STAGING * _shard_gib(model), "staging its weights in fastsafetensors"
    return 0.0, ""


def picture_gib(model: Model, pool: Pool) -> float:
    """What a large picture takes beyond the budget."""
    return _PICTURE_GIB if pool.kind == UNIFIED and model.takes_pictures else 0.0


def _draft_gib(model: Model, guesses: list[Guess]) -> float:
    if model.draft_gib is not None and model.drafter:
        return model.draft_gib / model.draft_ranks
    if model.drafter != "model":
        return 0.0
    guesses.append(Guess(WEIGHTS, "the draft's size is unknown, and taken as a tenth of the model; give `draft_gib`"))
    return _shard_gib(model) / 10


def _adapters_gib(model: Model) -> float:
    """Their files, and the slots that vLLM sets aside for every linear layer, whichever of them the adapters change."""
    if not model.adapters_gib:
        return 0.0
    config = model.config
    hidden = config.get("hidden_size", 0)
    experts = config.get("num_experts") or config.get("num_local_experts") or config.get("n_routed_experts") or 1
    inner = config.get("moe_intermediate_size") or config.get("intermediate_size") or 4 * hidden
    values = config.get("num_hidden_layers", 0) * (8 * hidden + 3 * experts * (hidden + inner))
    slots = model.flags.get("max_loras", 1) * model.flags.get("max_lora_rank", 16)
    return float(model.adapters_gib + 2 * values * slots / GIB)


def _table_on_disk_gib(model: Model, guesses: list[Guess]) -> float:
    """Some forks read Qwen3.8's n-gram table from the disk."""
    config = model.config
    if model.env.get("VLLM_PLE_TABLE_MEMORY") != "disk" or "ngram_vocab_size_base" not in config:
        return 0.0
    guesses.append(Guess(WEIGHTS, "the size of the n-gram table on disk is unknown, and taken at 4 bits a value"))
    values = config["ngram_vocab_size_base"] * config.get("ple_embed_dim", config["hidden_size"])
    return float(values / 2 / GIB / model.tensor_parallel)


def _shard_gib(model: Model) -> float:
    return (model.checkpoint_gib or 0) / model.tensor_parallel / int(model.flags.get("pipeline_parallel_size", 1))


def _quantization(model: Model) -> str:
    return json.dumps([model.flags.get("quantization"), model.config.get("quantization_config")]).lower()


def _is_nvfp4(model: Model) -> bool:
    return any(word in _quantization(model) for word in ("nvfp4", "modelopt_fp4", '"fp4"'))


def _uses_marlin_mxfp4(model: Model) -> bool:
    """Marlin is what a stock image picks on a GB10, which has no kernel of its own for MXFP4."""
    backend = str(model.flags.get("mxfp4_backend") or model.flags.get("moe_backend") or "auto").lower()
    return "mxfp4" in _quantization(model) and backend in ("auto", "marlin")
