"""DeepSeek V4, GLM-5.3, Qwen3.8, Step 3.7 and drafts, against public logs and sums worked from vLLM's source."""

import pytest

from tests.unit.budget.support import CONFIGS, LLAMA, cases, logged_model, plan, varied

GIB = 2**30
DEEPSEEK = {**LLAMA, "model_config": CONFIGS["gb10x2-dsv4-0731-fp8kv"]}
GLM = {**LLAMA, "model_config": CONFIGS["gb10x2-glm53-flash-exl3"], "vllm_version": "0.30.0"}
STEP = {
    "name": "step",
    "checkpoint_gib": 120,
    "vllm_version": "0.23.0",
    "vllm_args": {"gpu_memory_utilization": 0.8, "tensor_parallel_size": 2, "max_model_len": 262144},
    "model_config": {
        "model_type": "step3p7",
        "text_config": {
            "model_type": "step3p5",
            "num_hidden_layers": 45,
            "num_nextn_predict_layers": 3,
            "num_attention_heads": 64,
            "num_attention_groups": 8,
            "head_dim": 128,
            "max_position_embeddings": 262144,
            "sliding_window": 512,
            "layer_types": ["full_attention", *["sliding_attention"] * 3] * 12,
        },
    },
}
# z-lab/Qwen3.6-27B-DFlash
DRAFT = {
    "num_hidden_layers": 5,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "sliding_window": 2048,
    "layer_types": [*["sliding_attention"] * 4, "full_attention"],
}


def forecast(model, flags=(), host=(), **keys):
    return plan(varied(model, flags, **keys), **dict(host))["models"][0]


def test_deepseek_v4_on_a_released_vllm():
    """vllm-project/vllm#51041: 150,992 tokens in 7.71 GiB, on an H20 with its default batch."""
    flags = {"max_model_len": 121344, "kv_cache_dtype": "fp8", "speculative_config.method": "mtp"}
    entry = forecast(DEEPSEEK, flags, {"vram_gib": 95}, vllm_version="0.26.0")
    assert entry["request_gib"] == pytest.approx(7.71 * 121344 / 150992, rel=0.02)
    assert entry["basis"] == "computed"


@pytest.mark.parametrize(("version", "block_bytes"), [("0.26.0", 22 * (37440 + 8640 + 1728)), ("0.32.0", 1002240)])
def test_deepseek_v4_gets_the_cache_that_vllm_asks_for(version, block_bytes):
    blocks = 32768 // 256 + 2 * (4224 // 64 + 1) + (4104 // 4 + 1) + (4224 // 8 + 1)
    flags = forecast(DEEPSEEK, {"max_model_len": 32768}, vllm_version=version, concurrency=1)["vllm_args"]
    assert 1 <= flags["kv_cache_memory_bytes"] / (blocks * block_bytes) < 1.002


def test_a_separate_draft_adds_only_its_own_layers_to_deepseek_v4():
    alone = varied(DEEPSEEK, {"max_model_len": 32768}, vllm_version="0.32.0", draft_config=DRAFT)
    drafted = forecast(alone, {"speculative_config": {"method": "dflash", "model": "org/draft"}})
    assert drafted["request_gib"] - forecast(alone)["request_gib"] == pytest.approx(32768 * 5 * 4096 / GIB, abs=0.002)


def test_glm_5_3_has_the_pages_that_its_owners_logged():
    """Reederey87/glm53-flash-exl3-2x-dgx-spark#28: 280 blocks of 3,584 tokens, and four groups of nine states."""
    drafts = {"speculative_config": {"method": "ngram", "num_speculative_tokens": 7}}
    entry = forecast(GLM, {"max_model_len": 10**6, "kv_cache_dtype": "fp8", "tensor_parallel_size": 2, **drafts})
    assert entry["request_gib"] * GIB == pytest.approx((280 + 1 + 4 * 9) * 11 * (2351104 + 118272), abs=1024)
    assert entry["basis"] == "computed"


def test_qwen_3_8_has_an_indexer_a_ring_and_an_ngram_state():
    config = {**CONFIGS["gb10-qwen38-flash-next"]["text_config"], "ple_layer_ids": [2]}
    entry = forecast(GLM, {"max_model_len": 32768, "kv_cache_dtype": "fp8"}, model_config=config)
    assert entry["request_gib"] * GIB == pytest.approx((11 + 1 + (3 + 1) * 2) * 12 * 3136 * (1024 + 64), abs=1024)
    assert entry["basis"] == "computed"


@pytest.mark.parametrize("flags", [{}, {"speculative_config.method": "mtp"}])
def test_step_3_7_has_eight_kv_heads(flags):
    entry = forecast(STEP, flags)
    assert entry["request_gib"] * GIB == pytest.approx((16384 + 3 * 161) * 12 * 16 * 2 * 4 * 128 * 2, abs=1024)
    assert (entry["verdict"], entry["basis"]) == ("fits", "computed")


def test_a_drafts_own_geometry_and_size_replace_the_guess():
    (case,) = (case for case in cases("new_kv_logs") if "dflash" in case["id"])
    entry = forecast(logged_model(case), checkpoint_gib=18, draft_config=DRAFT, draft_gib=3)
    assert entry["request_gib"] == pytest.approx(9.74 / 1.06, rel=0.02)
    assert entry["weights_gib"] == pytest.approx(21 / 2, rel=0.03)
    assert entry["basis"] == "computed"


def test_a_drafts_windows_count_from_0_26():
    flags = {"max_model_len": 32768, "speculative_config": {"model": "org/X-DFlash", "num_speculative_tokens": 3}}
    old, new = (forecast(LLAMA, flags, draft_config=DRAFT, vllm_version=version) for version in ("0.25.1", "0.26.0"))
    assert old["request_gib"] * GIB == pytest.approx(32768 * 37 * 4096, abs=1024)
    assert new["request_gib"] * GIB == pytest.approx((9 * 2048 + 385) * 4 * 16 * 4096, abs=1024)


def test_a_drafts_config_with_no_geometry_stays_a_guess():
    flags = {"speculative_config": {"method": "eagle3", "model": "org/draft"}}
    assert forecast(LLAMA, flags, draft_config={"model_type": "novel"}, draft_gib=1)["guessed"] == ["request size"]
