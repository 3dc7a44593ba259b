---
summary: qwen3.6-35b-a3b-nvfp4, made faster by drafting four tokens at a time with its own MTP layer.
risk: >-
  MTP together with the prefix cache has open reports of corrupt output and malformed tool calls on this model
  (vllm-project/vllm#53912, NVIDIA/dgx-spark-playbooks#89). Some owners cannot reproduce them on newer builds.
  qwen3.6-35b-a3b-nvfp4 is the same without MTP.
sources:
  recipe: https://github.com/NVIDIA/local-ai-inference-recipes/tree/7b2ee45/models/qwen/qwen3.6-35b-a3b/dgx-spark/linux/vllm/128gb
  geometry: config.json of the BF16 build. The size is the 23.5 GB that owners report for this checkpoint.
differences: >-
  Sized by concurrency for the source's eight sequences, in place of its utilization of 0.80 and its max_num_seqs,
  which would cap a higher concurrency. The revision is the one that the source measured.
published_speed:
  tokens_per_second: {"1": 124}
  note: On coding prompts. Speculation gains less on free prose, and random tokens say nothing about it.
alternatives:
  plain: {profile: qwen3.6-35b-a3b-nvfp4}

repo: nvidia/Qwen3.6-35B-A3B-NVFP4
revision: 1355db6a052410cfd62085d94b58866fd0f2c3c5
image: nvcr.io/nvidia/vllm:26.10.pre1-py3
concurrency: 8
gate: {capable: true}
vllm_args:
  max_model_len: 262144
  max_num_batched_tokens: 8192
  kv_cache_dtype: fp8
  attention_backend: flashinfer
  moe_backend: marlin
  load_format: safetensors
  enable_chunked_prefill: true
  enable_prefix_caching: true
  async_scheduling: true
  trust_remote_code: true
  speculative_config: {method: mtp, num_speculative_tokens: 4, moe_backend: triton}
  reasoning_parser: qwen3
  enable_auto_tool_choice: true
  tool_call_parser: qwen3_xml

checkpoint_gib: 21.9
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
  quantization_config: {quant_method: modelopt, quant_algo: MIXED_PRECISION}
