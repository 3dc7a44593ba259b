"""One request's KV cache, against sums worked from vLLM's source."""

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from tests.unit.budget.support import CONFIGS, GPT_OSS, LLAMA, QWEN, plan, varied

GIB = 2**30
NEMOTRON = {**LLAMA, "model_config": CONFIGS["gb10-nemotron3-nano-4b-fp8kv"]}
GLM = {**LLAMA, "model_config": CONFIGS["rtx6000-glm51-sparse-mla-tp8"]}


def request(model, flags=(), **keys):
    """Bytes, to compare with a sum."""
    entry = plan(varied(model, {"max_model_len": 32768, **dict(flags)}, **keys))["models"][0]
    return pytest.approx(entry["request_gib"] * GIB, abs=1024)


def configured(model, drop=(), **keys):
    config = model["model_config"].get("text_config", model["model_config"])
    return {**model, "model_config": {**{k: v for k, v in config.items() if k not in drop}, **keys}}


@pytest.mark.parametrize(
    ("flags", "heads", "element"),
    [
        ({}, 8, 2),
        ({"kv_cache_dtype": "fp8_e5m2"}, 8, 1),
        ({"dtype": "float32"}, 8, 4),
        ({"tensor_parallel_size": 2}, 4, 2),
        ({"tensor_parallel_size": 16}, 1, 2),
    ],
)
def test_grouped_query_attention(flags, heads, element):
    assert request(LLAMA, flags) == 32768 * 32 * 2 * heads * 128 * element


def test_nodes_stand_for_tensor_parallelism():
    assert request(LLAMA, nodes=["a", "b"]) == 32768 * 32 * 2 * 4 * 128 * 2


def test_a_modelopt_checkpoint_can_ask_for_an_fp8_cache():
    asks = {"quant_method": "modelopt", "kv_cache_scheme": {"dynamic": False, "num_bits": 8, "type": "float"}}
    assert request(configured(LLAMA, quantization_config=asks)) == 32768 * 32 * 2 * 8 * 128


@pytest.mark.parametrize("ranks", [1, 8])
def test_mla_is_not_divided_among_ranks(ranks):
    dense = configured(GLM, drop=["index_head_dim"])
    assert request(dense, {"tensor_parallel_size": ranks}) == 32768 * 78 * (512 + 64) * 2


def test_mtp_adds_a_layer_to_sparse_mla():
    flags = {"kv_cache_dtype": "fp8", "speculative_config": {"method": "mtp", "num_speculative_tokens": 3}}
    assert request(GLM, flags) == 32768 * 79 * (656 + 132)


@pytest.mark.parametrize(
    ("version", "flags", "in_flight"),
    [
        ("0.21.0", {}, 2048),
        ("0.25.1", {"async_scheduling": True}, 2048),
        ("0.26.0", {}, 4096),
        ("v0.26.0rc1.dev3+gabc", {"max_num_batched_tokens": 8192}, 16384),
        ("26.10", {}, 4096),
        ("0.26.0", {"async_scheduling": False}, 2048),
        ("0.1.dev1+g9759e3b06", {}, 2048),
        ("0.1.dev16960+ga937d4b28", {}, 2048),
        ("0.1.dev20800", {}, 4096),
        (None, {}, 2048),
    ],
)
def test_a_sliding_window_also_holds_the_tokens_in_flight(version, flags, in_flight):
    blocks = 32768 // 16 + (128 + in_flight) // 16 + 1
    assert request(GPT_OSS, flags, vllm_version=version) == blocks * 18 * 16 * 2048


def test_without_the_hybrid_manager_every_layer_is_full():
    assert request(GPT_OSS, {"disable_hybrid_kv_cache_manager": True}) == 32768 * 36 * 2048


def test_a_window_that_is_switched_off_saves_nothing():
    qwen2 = configured(LLAMA, model_type="qwen2", sliding_window=4096, use_sliding_window=False)
    assert request(qwen2) == 32768 * 32 * 4096
    assert request(configured(LLAMA, model_type="mistral", sliding_window=4096)) == (6144 + 16) * 32 * 4096


@pytest.mark.parametrize("model", [QWEN, GPT_OSS], ids=["interval", "alternating"])
def test_layer_types_may_be_missing(model):
    whole = plan(model)["models"][0]["request_gib"]
    assert plan(configured(model, drop=["layer_types"]))["models"][0]["request_gib"] == whole


@pytest.mark.parametrize(
    ("version", "caching", "states"),
    [("0.21.0", None, 1), ("0.21.0", True, 2), ("0.28.0", None, 2), ("0.28.0", False, 1), ("0.33.0", None, 3)],
)
def test_gated_delta_net(version, caching, states):
    # vLLM logs this block size, 2096, for the model with an fp8 cache.
    blocks = -(-32768 // 2096) + 3 * states
    assert request(QWEN, {"enable_prefix_caching": caching}, vllm_version=version) == blocks * 10 * 2096 * 1024


def test_mtp_grows_the_state_and_the_groups():
    flags = {"speculative_config": '{"method": "qwen3_next_mtp", "num_speculative_tokens": 2}'}
    block_size = -(-(8192 * 5 * 2 + 4096 * 128 * 4) // (16 * 1024)) * 16
    assert request(QWEN, flags) == (-(-32768 // block_size) + 3 * (2 + 2)) * 11 * block_size * 1024


def test_ngram_drafts_add_no_layer():
    assert request(LLAMA, {"speculative_config.method": "ngram"}) == 32768 * 32 * 4096


@pytest.mark.parametrize(("version", "states"), [("0.21.0", 32), ("0.27.1", 32), ("0.28.0", 2), ("0.32.0", 3)])
def test_mamba2_kept_a_state_for_every_block_until_0_28(version, states):
    block_size = 1024 if states == 32 else 976
    blocks = -(-32768 // block_size) + 6 * states
    assert request(NEMOTRON, {"enable_prefix_caching": True}, vllm_version=version) == blocks * 4 * block_size * 4096


@pytest.mark.parametrize(
    ("keys", "flags"),
    [
        ({"model_type": "novel", "sliding_window": 128}, {}),
        ({"layer_types": ["chunked_attention"] * 32}, {}),
        ({"layer_types": ["linear_attention"] * 32}, {}),
        ({}, {"kv_cache_dtype": "nvfp4"}),
        ({}, {"pipeline_parallel_size": 2}),
        ({}, {"speculative_config": {"method": "eagle3", "model": "org/drafter"}}),
    ],
)
def test_the_unknown_is_counted_high_and_said(keys, flags):
    result = plan(varied(configured(LLAMA, **keys), {"max_model_len": 32768, "gpu_memory_utilization": 0.5, **flags}))
    assert result["models"][0]["request_gib"] * GIB >= 32768 * 32 * 4096
    assert "unknown" in result["reasons"][0]
    assert result["warnings"] == result["reasons"]


def test_a_config_with_no_geometry_is_counted_very_high():
    assert request({**LLAMA, "model_config": {"model_type": "novel"}}) == 32 * GIB


def test_a_config_with_words_for_numbers_gets_a_message():
    with pytest.raises(SparkedgeError, match="plain numbers"):
        plan(configured(LLAMA, num_hidden_layers="many"))


def test_gpt2_has_its_own_names():
    gpt2 = {"model_type": "gpt2", "n_layer": 6, "n_head": 12, "n_embd": 768, "n_positions": 1024}
    assert request({**LLAMA, "model_config": gpt2}, {"max_model_len": None}) == 1024 * 6 * 2 * 768 * 2


def test_the_context_defaults_to_the_models_own_with_rope_scaling():
    yarn = {"rope_scaling": {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 65536}}
    assert plan(LLAMA)["models"][0]["max_model_len"] == 131072
    assert plan(varied(LLAMA, {"hf_overrides": yarn}))["models"][0]["max_model_len"] == 262144


def test_auto_shortens_the_context_until_it_fits():
    result = plan(varied(LLAMA, {"max_model_len": "auto", "gpu_memory_utilization": 0.2}))
    assert result["verdict"] == "fits"
    assert 1 <= result["models"][0]["max_concurrency"] < 1.05


@pytest.mark.parametrize("model", [LLAMA, QWEN, GPT_OSS], ids=["Llama", "Qwen", "gpt-oss"])
def test_a_count_may_be_written_with_a_decimal_point(model):
    counts = {key: float(value) for key, value in configured(model)["model_config"].items() if type(value) is int}
    assert plan(configured(model, **counts))["report"] == plan(configured(model))["report"]
