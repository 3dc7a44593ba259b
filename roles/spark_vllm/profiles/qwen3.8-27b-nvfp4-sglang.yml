---
summary: The dense Qwen3.8 27B in NVFP4 on SGLang, with a DSpark draft.
sources:
  recipe: https://github.com/hasso5703/dgx-spark-qwen38/tree/v1.1
  geometry: None is needed. The size is that of NVIDIA's build of the same model, and serves only a plan with no Hub.
differences: >-
  The model's own chat template replaces the source's patched one. The source's later releases are faster, but build
  their image. It caps its container at 100 GiB and reports 25 to 40 GB that SGLang does not count, hence memory_gib.
published_speed:
  tokens_per_second: {"1": 36, "8": 100}
  note: The low ends of the source's ranges. Free prose is less than half as fast.
alternatives:
  dflash: {profile: qwen3.8-27b-nvfp4-dflash}

engine: sglang
repo: RadixArk/Qwen3.8-27B-NVFP4
revision: 52d1adc5f38aa5ebf099c29ed7025ba34cfbb854
image: lmsysorg/sglang@sha256:febfb971c7352570fc445c466ebd6ffc9d896024958e544a60f2137fd85856b1
memory_gib: 98
gate: {capable: true}
engine_args:
  mem_fraction_static: 0.5
  context_length: 262144
  max_running_requests: 8
  chunked_prefill_size: 8192
  attention_backend: flashinfer
  cuda_graph_max_bs: 8
  disable_prefill_cuda_graph: true
  disable_flashinfer_autotune: true
  enable_torch_compile: true
  torch_compile_max_bs: 4
  num_continuous_decode_steps: 2
  mamba_radix_cache_strategy: extra_buffer_lazy
  mamba_ssm_dtype: bfloat16
  max_mamba_cache_size: 96
  speculative_algorithm: DSPARK
  speculative_draft_model_path: RadixArk/Qwen3.8-27B-DSpark@923ed3a8572615643f0137e424e4ce4edd7f1cda
  speculative_draft_model_quantization: unquant
  speculative_dspark_block_size: 7
  trust_remote_code: true
  reasoning_parser: qwen3
  tool_call_parser: qwen3_coder

checkpoint_gib: 20.44
