"""What each layer of a model keeps in the KV cache, on one rank."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from .guess import REQUEST, Guess
from .model import Model

FULL, SLIDING, DELTA_NET, MAMBA, CONV = "full", "sliding", "delta_net", "mamba", "conv"
RING = "ring"  # the few tokens that wait for an indexer to pool them

_KIND_OF_TYPE = {
    **dict.fromkeys(("full_attention", "attention", "deepseek_sparse_attention", "*"), FULL),
    **dict.fromkeys(("mamba", "M"), MAMBA),
    **dict.fromkeys(("mlp", "moe", "E", "-"), None),
    "sliding_attention": SLIDING,
    "linear_attention": DELTA_NET,
    "conv": CONV,
}
_ENCODERS = frozenset({"bert", "distilbert", "modernbert", "mpnet", "nomicbert", "roberta", "xlmroberta"})
_DECODERS = """
    cohere cohere2 deepseekv2 deepseekv3 deepseekv32 gemma gemma2 gemma3 gemma4 glm4 glm4moe glm4moelite glm5next
    glmmoedsa gpt2 gptneox gptoss granite granitemoe granitemoehybrid kimik2 lfm2 lfm2moe llama minimaxm2 ministral3
    mistral mistral4 mixtral nemotronh olmo2 olmo3 opt phi phi3 qwen2 qwen25vl qwen2moe qwen2vl qwen3 qwen35 qwen35moe
    qwen3moe qwen3next qwen3vl qwen3vlmoe qwen4exp seedoss smollm3 starcoder2 step3p5 step3p7 whisper
"""
_KNOWN = _ENCODERS | frozenset(_DECODERS.split())

# An upper bound for what config.json does not tell: Llama 2 13B keeps 0.8 MiB a token.
_WORST_TOKEN_BYTES = 1024**2
_SPARSE_MLA_FP8_BYTES = 656


@dataclass(frozen=True)
class Layer:
    kind: str
    token_bytes: int = 0  # attention: for each token that it keeps
    window: int = 0
    state_bytes: int = 0  # recurrent: for each request, whatever its length
    index_bytes: int = 0  # a pooled indexer's keys for each token, in pages of their own
    heads: int = 0  # layers of one size and different shapes make different groups
    is_draft: bool = False


def count_layers(model: Model, guesses: list[Guess]) -> Counter[Layer]:
    """How many layers there are of each sort, with the model's own MTP layers."""
    config = model.config
    if model.family in _ENCODERS or config.get("is_causal") is False:
        return Counter()
    notes: list[str] = []
    kinds = _layer_kinds(model, notes)
    if not kinds or "num_attention_heads" not in config or not {"head_dim", "hidden_size"} & config.keys():
        text = "unknown architecture with no layer or head counts in config.json: counted high, at 1 MiB a token"
        guesses.append(Guess(REQUEST, text))
        return Counter({Layer(FULL, _WORST_TOKEN_BYTES): 1})
    if model.family not in _KNOWN and (model.family or not {"hybrid_override_pattern", "layer_types"} & config.keys()):
        name = config.get("model_type") or next(iter(config.get("architectures") or ()), "unnamed")
        notes.append(f"unknown architecture '{name}': layers of no declared type are counted high, as full attention")
    # Step lists its MTP layers after the others.
    own = config.get("num_hidden_layers", len(kinds)) if model.family.startswith("step3") else len(kinds)
    mtp = (kinds[own:] or [FULL] * model.mtp_layers) if model.drafter == "mtp" else []
    # Layers that share another layer's cache come last, and hold none.
    kinds = kinds[: own - config.get("num_kv_shared_layers", 0)] + mtp
    element = _element_bytes(model, notes)
    layers: Counter[Layer] = Counter()
    for kind, count in Counter(kind for kind in kinds if kind).items():
        layers[_layer(model, kind, element, notes)] += count
    if model.is_packed:
        layers[Layer(RING)] += kinds.count(FULL) if _pooled_index_bytes(model) else 0
        layers[Layer(CONV, state_bytes=_ngram_state_bytes(model))] += len(config.get("ple_layer_ids", ()))
    guesses += [Guess(REQUEST, note) for note in notes]
    return +layers


def _layer_kinds(model: Model, notes: list[str]) -> list[str | None]:
    config = model.config
    declared = config.get("hybrid_override_pattern") or config.get("layer_types")
    if declared:
        for name in sorted(set(declared) - set(_KIND_OF_TYPE)):
            notes.append(f"unknown layer type '{name}' is counted high, as full attention")
        return [_KIND_OF_TYPE.get(name, FULL) for name in declared]
    numbers = range(1, config.get("num_hidden_layers", 0) + 1)
    if "linear_num_value_heads" in config:
        return [DELTA_NET if number % config.get("full_attention_interval", 4) else FULL for number in numbers]
    if "mamba_num_heads" in config:  # as in Falcon-H1, where each layer has both
        return [FULL, MAMBA] * len(numbers)
    period = config.get("sliding_window_pattern")
    if isinstance(period, int):  # each so-manyth layer is full; 0 for none
        return [FULL if period and number % period == 0 else SLIDING for number in numbers]
    return [FULL] * len(numbers)


def _layer(model: Model, kind: str, element: int, notes: list[str]) -> Layer:
    if kind in (DELTA_NET, MAMBA, CONV):
        try:
            return Layer(kind, state_bytes=_state_bytes(model, kind))
        except KeyError as missing:
            notes.append(
                f"config.json has no {missing}, so its unknown recurrent layers are counted high, as full attention"
            )
            kind = FULL
    window = model.config.get("sliding_window") if model.config.get("use_sliding_window", True) else None
    unwindowed = model.flags.get("disable_sliding_window") or model.flags.get("disable_hybrid_kv_cache_manager")
    heads, token_bytes = _attention(model, kind, element)
    heads = 0 if model.since(0, 35) else heads  # from then on the size alone counts
    if kind == SLIDING and window and not unwindowed:
        return Layer(SLIDING, token_bytes, window, heads=heads)
    return Layer(FULL, token_bytes, index_bytes=_pooled_index_bytes(model), heads=heads)


def _attention(model: Model, kind: str, element: int) -> tuple[int, int]:
    """The KV heads on one rank, and their bytes for each token."""
    config = model.config
    if model.has_latent_cache:
        # Every rank keeps the whole latent vector.
        latent = (config["kv_lora_rank"] + config.get("qk_rope_head_dim", 0)) * element
        index = _fp8_index_bytes(model)
        return 1, (_SPARSE_MLA_FP8_BYTES if index and element == 1 else latent) + (0 if model.is_packed else index)
    heads = config.get("num_key_value_heads", config["num_attention_heads"])
    size = (
        config.get("head_dim")
        or config.get("attention_head_dim")
        or config["hidden_size"] // config["num_attention_heads"]
    )
    size = config.get("qk_nope_head_dim", 0) + config.get("qk_rope_head_dim", 0) if config.get("kv_lora_rank") else size
    other = config.get("attention_other_setting") or {}  # Step's shape for one type of layer
    if _KIND_OF_TYPE.get(other.get("attention_type", "")) == kind:
        heads, size = other.get("num_attention_groups", heads), other.get("head_dim", size)
    elif kind == FULL:
        heads, size = config.get("num_global_key_value_heads", heads), config.get("global_head_dim", size)
    heads = max(1, heads // model.tensor_parallel)
    return heads, int(2 * heads * size * element)


def _fp8_index_bytes(model: Model) -> int:
    """A sparse indexer's key, with one scale for each 128 values."""
    size: int = model.config.get("index_head_dim", 0)
    return size + size // 128 * 4


def _pooled_index_bytes(model: Model) -> int:
    """GLM-5.3 and Qwen3.8 keep one key for several tokens, in fp8 and in 16 bits."""
    if not model.is_packed:
        return 0
    config = model.config
    key_bytes = _fp8_index_bytes(model) or 2 * config.get("indexer_head_dim", 0)
    return int(key_bytes // (config.get("index_kpool") or config.get("indexer_compress_ratio") or 1))


def _ngram_state_bytes(model: Model) -> int:
    """The convolution behind Qwen3.8's n-gram table, which every rank keeps whole."""
    config = model.config
    tokens = (config.get("ple_conv_kernel_size", 1) - 1) * config.get("ngram_size", 0) + model.speculative_tokens
    return int(2 * config["hidden_size"] * config.get("hc_count", 0) * tokens)


def _state_bytes(model: Model, kind: str) -> int:
    config = model.config
    if kind == DELTA_NET and "linear_num_value_heads" in config:
        values = config["linear_num_value_heads"] * config["linear_value_head_dim"]
        width = 2 * config["linear_num_key_heads"] * config["linear_key_head_dim"] + values
        kernel, ssm = config["linear_conv_kernel_dim"], values * config["linear_key_head_dim"]
        ssm_dtype = config.get("mamba_ssm_dtype")
    elif kind == DELTA_NET and config.keys() & {"linear_attn_config", "linear_num_heads"}:  # Kimi Delta Attention
        linear = config.get("linear_attn_config", {})
        size = linear.get("head_dim") or config["linear_head_dim"]
        values = (linear.get("num_heads") or config["linear_num_heads"]) * size
        kernel = linear.get("short_conv_kernel_size") or config["linear_conv_kernel_dim"]
        width, ssm, ssm_dtype = 3 * values, values * size, "float32"
    elif kind == CONV:
        width, kernel, ssm, ssm_dtype = config["hidden_size"], config["conv_L_cache"], 0, None
    else:
        inner = config["mamba_num_heads"] * config["mamba_head_dim"]
        width = inner + 2 * max(config["n_groups"], model.tensor_parallel) * config["ssm_state_size"]
        kernel, ssm = config["conv_kernel"], inner * config["ssm_state_size"]
        is_nemotron = model.family == "nemotronh" or "hybrid_override_pattern" in config
        ssm_dtype = config.get("mamba_ssm_cache_dtype", "float32") if is_nemotron else None
    conv_dtypes = (model.flags.get("mamba_cache_dtype"), model.flags.get("dtype"))
    conv_bytes = width * (kernel - 1 + model.speculative_tokens) * _float_bytes(*conv_dtypes)
    ssm_bytes = ssm * _float_bytes(model.flags.get("mamba_ssm_cache_dtype"), ssm_dtype, *conv_dtypes)
    return int(conv_bytes + ssm_bytes) // model.tensor_parallel


def _element_bytes(model: Model, notes: list[str]) -> int:
    dtype = str(model.flags.get("kv_cache_dtype", "auto"))
    if dtype == "auto":  # a ModelOpt checkpoint can ask for an fp8 cache itself
        quantization = model.config.get("quantization_config", {})
        asked = quantization.get("kv_cache_scheme") or quantization.get("kv_cache_quant_algo")
        is_fp8 = asked.get("num_bits") == 8 if isinstance(asked, dict) else str(asked).lower() == "fp8"
        dtype = "fp8" if is_fp8 and str(quantization.get("quant_method")).startswith("modelopt") else dtype
    if dtype in ("fp8", "fp8_e4m3", "fp8_e5m2", "fp8_ds_mla"):
        return 1
    if dtype not in ("auto", "bfloat16", "float16"):
        notes.append(f"unknown kv_cache_dtype '{dtype}' is counted high, as an unquantized cache")
    return _float_bytes(dtype, model.flags.get("dtype"))


def _float_bytes(*dtypes: object) -> int:
    """The width of the first type that is set. Left to itself, vLLM serves even a float32 checkpoint in 16 bits."""
    dtype = next((dtype for dtype in dtypes if dtype not in (None, "auto")), None)
    return 4 if dtype in ("float", "float32") else 2
