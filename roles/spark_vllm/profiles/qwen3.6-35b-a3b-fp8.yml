---
summary: The field report's recipe, Qwen3.6 35B-A3B in FP8. Its context of 32,768 is too short for coding agents.
sources:
  recipe: https://corti.com/why-qwen3-6-35b-runs-on-a-nvidia-dgx-spark-and-gpt-oss-120b-fought-me-every-step/
  geometry: >-
    config.json of the BF16 build. It gives the block size, and the log gives the checkpoint's size, in
    https://github.com/djangodevreng/dgx-spark-benchmarks/tree/5636536/results/qwen-3.6/qwen-3.6-35b-a3b/fp8
differences: None in the flags. The revision is pinned, because the flags let the repository's code run.
published_speed:
  tokens_per_second: {"1": 29}
  note: The report quotes others, at 28 to 30 for one stream and 150 or more under concurrency.
alternatives:
  marlin: {profile: qwen3.6-35b-a3b-fp8-marlin}

repo: Qwen/Qwen3.6-35B-A3B-FP8
revision: 95a723d08a9490559dae23d0cff1d9466213d989
image: nvcr.io/nvidia/vllm:26.05.post1-py3
gate: {capable: true}
vllm_args:
  tensor_parallel_size: 1
  gpu_memory_utilization: 0.70
  max_model_len: 32768
  kv_cache_dtype: fp8
  max_num_batched_tokens: 8192
  enable_prefix_caching: true
  trust_remote_code: true
  enable_auto_tool_choice: true
  tool_call_parser: qwen3_coder
  reasoning_parser: qwen3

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
