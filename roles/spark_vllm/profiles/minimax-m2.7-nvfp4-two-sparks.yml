---
summary: MiniMax M2.7 in NVFP4, across two Sparks. Read the checkpoint's licence first.
sources:
  recipe: https://github.com/NVIDIA/local-ai-inference-recipes/tree/12b25c6/models/minimax/minimax-m2.7/dgx-spark-2gpu/linux/vllm/nvfp4
  geometry: config.json of another build of this model. The size is the one that owners report for this checkpoint.
differences: >-
  Sized by concurrency; the source has a utilization of 0.85, which breaks the reserve. vLLM's own loader replaces
  instanttensor, which takes memory from the KV cache. The revision and the image's digest are those that the source
  measured, where its recipe has the tag `latest`.
published_speed:
  tokens_per_second: {"1": 26}
  note: On two Sparks, with prompts of 8,192 tokens.

repo: nvidia/MiniMax-M2.7-NVFP4
revision: e79701cb1f9dce8fe5395b9ed2b20170beebecde
image: eugr/spark-vllm@sha256:1342a788154051e7d526d096b992ca88ae21d3da1ecc7326a9328172478da843
vllm_version: "0.26.1"
min_nodes: 2
concurrency: 2
gate: {capable: true}
vllm_args:
  tensor_parallel_size: 2
  max_model_len: 196608
  kv_cache_dtype: fp8
  trust_remote_code: true
  reasoning_parser: minimax_m2
  enable_auto_tool_choice: true
  tool_call_parser: minimax_m2
env:
  NCCL_IGNORE_CPU_AFFINITY: "1"
  VLLM_FLOAT32_MATMUL_PRECISION: high

checkpoint_gib: 130.3
model_config:
  model_type: minimax_m2
  num_hidden_layers: 62
  hidden_size: 3072
  num_attention_heads: 48
  num_key_value_heads: 8
  head_dim: 128
  max_position_embeddings: 204800
  quantization_config: {quant_method: modelopt, quant_algo: NVFP4}
