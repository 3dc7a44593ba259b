---
summary: Qwen3.8-Flash-Next in FP4 on one Spark, with its n-gram table left on the disk. It speculates with MTP.
sources:
  recipe: https://github.com/NVIDIA/local-ai-inference-recipes/tree/7b2ee45/models/qwen/qwen3.8-flash-next/dgx-spark/linux/vllm/fp4-local
  geometry: Put together from descriptions of another build of this model. The size is the source's 102.26 GB.
differences: The revision is the one that the source measured. Parallel sizes of 1 are left out.
published_speed:
  tokens_per_second: {"1": 38}
  note: On coding prompts.

repo: nvidia/Qwen3.8-Flash-Next-FP4-Local
revision: b9ce18a6887e18c089fdea8509a33e63429a3300
image: eugr/spark-vllm-b12x:nightly-20261015
vllm_version: 0.1.dev21830
needs_security_options: [seccomp=unconfined, apparmor=unconfined]  # It reads the table through io_uring.
gate: {capable: true}
vllm_args:
  gpu_memory_utilization: 0.8
  max_model_len: 262144
  max_num_seqs: 8
  max_num_batched_tokens: 4096
  block_size: 16
  dtype: bfloat16
  kv_cache_dtype: fp8
  quantization: modelopt_mixed
  load_format: b12x
  gdn_decode_kernel: b12x
  linear_backend: b12x
  moe_backend: b12x
  mamba_cache_mode: align
  mm_encoder_tp_mode: data
  enable_prefix_caching: true
  enable_chunked_prefill: true
  enable_flashinfer_autotune: false
  compilation_config: {pass_config: {fuse_act_quant: true}}
  speculative_config: {method: mtp, num_speculative_tokens: 4}
  reasoning_parser: qwen3
  enable_auto_tool_choice: true
  tool_call_parser: qwen3_xml
env:
  B12X_DISK_BACKEND: io_uring
  B12X_POLICY_MODE: auto
  B12X_W4A16_A4_PREFILL: "1"
  CUTE_DSL_ARCH: sm_121a
  SAFETENSORS_FAST_GPU: "1"
  VLLM_B12X_MOE_FP4_FORCE_A16: "1"
  VLLM_B12X_MOE_FP4_LAYER_MAX_INPUT_SCALE: w13
  VLLM_MXFP8_LM_HEAD: "1"
  VLLM_PLE_TABLE_MEMORY: disk
  VLLM_SSM_CONV_STATE_LAYOUT: DS
  VLLM_USE_AOT_COMPILE: "1"
  VLLM_USE_MEGA_AOT_ARTIFACT: "1"
  VLLM_USE_V2_MODEL_RUNNER: "1"
  VLLM_WORKER_MULTIPROC_METHOD: spawn

checkpoint_gib: 95.24
model_config:
  vision_config: {}  # It takes pictures.
  model_type: qwen4_exp_text
  num_hidden_layers: 48
  hidden_size: 2560
  num_attention_heads: 24
  num_key_value_heads: 2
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
  indexer_head_dim: 128
  indexer_kv_heads: 1
  indexer_compress_ratio: 4
  ple_embed_dim: 2560
  ngram_vocab_size_base: 20000000
  quantization_config: {quant_method: modelopt, quant_algo: MIXED_PRECISION}
