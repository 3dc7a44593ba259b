---
summary: Gemma 4 26B-A4B in NVFP4.
sources:
  recipe: https://github.com/djangodevreng/dgx-spark-benchmarks/tree/5636536/results/gemma-4/gemma-4-26b-a4b-it/nvfp4
  geometry: >-
    config.json of the BF16 build, which gives the concurrency logged in https://github.com/jethac/dgx-spark-hijinks.
    The size is from a public vLLM log of this checkpoint.
differences: >-
  Sized by concurrency; the source has a utilization of 0.90, which breaks the reserve.
  VLLM_USE_FLASHINFER_MOE_FP4 is left out, since this vLLM no longer reads it. The prefix cache is on, and the parsers
  are those of gemma-4-26b-a4b-nvfp4-mtp.
published_speed:
  tokens_per_second: {"1": 30, "10": 135}
  note: Measured without tools and the prefix cache.
alternatives:
  mtp: {profile: gemma-4-26b-a4b-nvfp4-mtp}

repo: nvidia/Gemma-4-26B-A4B-NVFP4
image: vllm/vllm-openai:v0.26.0-aarch64-cu129-ubuntu2404
concurrency: 10
gate: {capable: true}
vllm_args:
  max_model_len: 131072
  kv_cache_dtype: fp8
  enable_prefix_caching: true
  async_scheduling: true
  max_num_batched_tokens: 8192
  quantization: modelopt
  linear_backend: marlin
  moe_backend: marlin
  reasoning_parser: gemma4
  enable_auto_tool_choice: true
  tool_call_parser: gemma4

checkpoint_gib: 17.5
model_config:
  vision_config: {}  # It takes pictures.
  model_type: gemma4_text
  num_hidden_layers: 30
  hidden_size: 2816
  num_attention_heads: 16
  num_key_value_heads: 8
  head_dim: 256
  num_global_key_value_heads: 2
  global_head_dim: 512
  max_position_embeddings: 262144
  sliding_window: 1024
  sliding_window_pattern: 6
  quantization_config: {quant_method: modelopt, quant_algo: NVFP4}
