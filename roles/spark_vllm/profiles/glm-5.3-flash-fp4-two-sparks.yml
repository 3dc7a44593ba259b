---
summary: GLM-5.3-Flash in FP4, across two Sparks. It speculates with MTP.
sources:
  recipe: https://github.com/NVIDIA/local-ai-inference-recipes/tree/7b2ee45/models/z-ai/glm-5.3-flash/dgx-spark-2gpu/linux/vllm/fp4-local
  geometry: None. The source does not give the checkpoint's size, so a plan asks the Hub.
differences: >-
  The revision is the one that the source measured. The container is not privileged, since the role passes the fabric's
  devices by name. Parallel sizes of 1 are left out.
risk: Its utilization of 0.87 leaves the host less than its reserve, so the entry needs accept_risk.
published_speed:
  tokens_per_second: {"1": 34}
  note: On two Sparks, with coding prompts.

repo: nvidia/GLM-5.3-Flash-FP4-Local
revision: f5a0baba30120da613e27973ee3535a725d4ece3
image: eugr/spark-vllm-b12x:nightly-20261015
vllm_version: 0.1.dev21830
min_nodes: 2
gate: {capable: true}
vllm_args:
  tensor_parallel_size: 2
  gpu_memory_utilization: 0.87
  max_model_len: 500000
  max_num_seqs: 4
  max_num_batched_tokens: 4096
  block_size: 256
  dtype: bfloat16
  kv_cache_dtype: fp8
  quantization: modelopt_mixed
  load_format: b12x
  attention_backend: B12X
  linear_backend: b12x
  moe_backend: b12x
  mamba_cache_mode: align
  enable_prefix_caching: true
  enable_chunked_prefill: true
  enable_flashinfer_autotune: false
  speculative_config: {method: mtp, num_speculative_tokens: 5, moe_backend: humming, attention_backend: B12X}
  reasoning_parser: glm45
  enable_auto_tool_choice: true
  tool_call_parser: glm47
env:
  B12X_POLICY_MODE: auto
  B12X_W4A16_A4_PREFILL: "1"
  CUTE_DSL_ARCH: sm_121a
  NCCL_BUFFSIZE: "1048576"
  NCCL_IGNORE_CPU_AFFINITY: "1"
  NCCL_MAX_CTAS: "8"
  SAFETENSORS_FAST_GPU: "1"
  VLLM_B12X_MOE_FP4_FORCE_A16: "1"
  VLLM_ENABLE_PCIE_ALLREDUCE: "0"
  VLLM_ENABLE_ROCE_ALLREDUCE: "1"
  VLLM_ROCE_ALLREDUCE_MAX_SIZE: 2MB
  VLLM_SSM_CONV_STATE_LAYOUT: DS
  VLLM_USE_AOT_COMPILE: "1"
  VLLM_USE_MEGA_AOT_ARTIFACT: "1"
  VLLM_USE_V2_MODEL_RUNNER: "1"
  VLLM_WORKER_MULTIPROC_METHOD: spawn
