---
summary: The dense Qwen3.6 27B in FP8, text only. Slow on a Spark, since every weight is read for each token.
sources:
  recipe: https://github.com/djangodevreng/dgx-spark-benchmarks/tree/5636536/results/qwen-3.6/qwen-3.6-27b/fp8
  geometry: >-
    scripts/models/qwen3.5-27B.sh in https://github.com/THUDM/slime, and public copies of the family's config.json.
    It gives the block size in the source's log, which also has the checkpoint's size.
differences: >-
  Sized by concurrency; the source has a utilization of 0.90, which breaks the reserve. The prefix cache is on, and
  trust_remote_code is left out, since vLLM has this model built in. The tool parser is that of
  https://github.com/vllm-project/recipes/blob/8959cf6/models/Qwen/Qwen3.6-27B.yaml
published_speed:
  tokens_per_second: {"1": 7.8, "10": 65}
  note: Measured without tools and the prefix cache.

repo: Qwen/Qwen3.6-27B-FP8
image: vllm/vllm-openai:v0.26.0-aarch64-cu129-ubuntu2404
concurrency: 10
gate: {capable: true}
vllm_args:
  max_model_len: 131072
  kv_cache_dtype: fp8
  enable_prefix_caching: true
  async_scheduling: true
  language_model_only: true
  reasoning_parser: qwen3
  enable_auto_tool_choice: true
  tool_call_parser: qwen3_coder
  linear_backend: marlin
env:
  VLLM_TEST_FORCE_FP8_MARLIN: "1"

checkpoint_gib: 28.75
model_config:
  vision_config: {}  # It takes pictures.
  model_type: qwen3_5_text
  num_hidden_layers: 64
  hidden_size: 5120
  num_attention_heads: 24
  num_key_value_heads: 4
  head_dim: 256
  max_position_embeddings: 262144
  full_attention_interval: 4
  linear_conv_kernel_dim: 4
  linear_key_head_dim: 128
  linear_value_head_dim: 128
  linear_num_key_heads: 16
  linear_num_value_heads: 48
  mamba_ssm_dtype: float32
  mtp_num_hidden_layers: 1
