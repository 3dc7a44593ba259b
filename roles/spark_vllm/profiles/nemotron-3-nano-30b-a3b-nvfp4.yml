---
summary: NVIDIA's Nemotron 3 Nano in NVFP4, a Mamba2 hybrid with a very small KV cache.
sources:
  recipe: https://github.com/djangodevreng/dgx-spark-benchmarks/tree/5636536/results/nemotron-3/nemotron-3-nano-30b-a3b/nvfp4
  geometry: >-
    config.json of the BF16 build, which gives the block size in the source's log, from
    https://github.com/ai-dynamo/aiconfigurator/tree/main/src/aiconfigurator/model_configs
differences: >-
  Sized by concurrency; the source has a utilization of 0.90, which breaks the reserve.
  VLLM_USE_FLASHINFER_MOE_FP4 is left out, since this vLLM no longer reads it. The prefix cache is on, in the mode that
  is vLLM's default from 0.28, since this version's own would keep a state for every block. The revision is pinned,
  because the flags let the repository's code run. vLLM's own reasoning parser replaces the plugin, and the tool parser
  is that of https://github.com/vllm-project/recipes/blob/8959cf6/models/nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-BF16.yaml
published_speed:
  tokens_per_second: {"1": 63, "10": 206}
  note: Measured without tools and the prefix cache.

repo: nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-NVFP4
revision: 6efb4a2a1c1fa277ce7b3df7a1416255011b1c99
image: vllm/vllm-openai:v0.26.0-aarch64-cu129-ubuntu2404
concurrency: 32
gate: {capable: true}
vllm_args:
  max_model_len: 131072
  kv_cache_dtype: fp8
  enable_prefix_caching: true
  mamba_cache_mode: align
  async_scheduling: true
  max_num_batched_tokens: 8192
  trust_remote_code: true
  linear_backend: marlin
  moe_backend: marlin
  reasoning_parser: nemotron_v3
  enable_auto_tool_choice: true
  tool_call_parser: qwen3_coder

checkpoint_gib: 18.01
model_config:
  model_type: nemotron_h
  num_hidden_layers: 52
  hidden_size: 2688
  num_attention_heads: 32
  num_key_value_heads: 2
  head_dim: 128
  max_position_embeddings: 262144
  hybrid_override_pattern: MEMEM*EMEMEM*EMEMEM*EMEMEM*EMEMEM*EMEMEMEM*EMEMEMEME
  mamba_num_heads: 64
  mamba_head_dim: 64
  n_groups: 8
  ssm_state_size: 128
  conv_kernel: 4
  chunk_size: 128
  quantization_config: {quant_method: modelopt, quant_algo: NVFP4}
