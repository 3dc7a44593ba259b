---
summary: The same Qwen, text only, on vLLM's own image with Marlin kernels. Its source is faster for one stream.
sources:
  recipe: https://github.com/djangodevreng/dgx-spark-benchmarks/tree/5636536/results/qwen-3.6/qwen-3.6-35b-a3b/fp8
  geometry: config.json of the BF16 build. It gives the block size, and the source's log the checkpoint's size.
differences: >-
  Sized by concurrency; the source has a utilization of 0.90, which breaks the reserve. The prefix cache is on, and
  trust_remote_code is left out, since vLLM has this model built in. The tool parser is that of
  the field report.
published_speed:
  tokens_per_second: {"1": 52, "10": 150}
  note: Measured without tools and the prefix cache.

repo: Qwen/Qwen3.6-35B-A3B-FP8
image: vllm/vllm-openai:v0.26.0-aarch64-cu129-ubuntu2404
concurrency: 16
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
  moe_backend: marlin
env:
  VLLM_TEST_FORCE_FP8_MARLIN: "1"

checkpoint_gib: 34.89
model_config:
  vision_config: {}  # It takes pictures.
  model_type: qwen3_5_moe_text
  num_hidden_layers: 40
  hidden_size: 2048
  num_attention_heads: 16
  num_key_value_heads: 2
  head_dim: 256
  max_position_embeddings: 262144
  full_attention_interval: 4
  linear_conv_kernel_dim: 4
  linear_key_head_dim: 128
  linear_value_head_dim: 128
  linear_num_key_heads: 16
  linear_num_value_heads: 32
  mamba_ssm_dtype: float32
  mtp_num_hidden_layers: 1
