---
summary: The dense Qwen3.8 27B in NVFP4, with a DFlash2 draft that proposes seven tokens at a time.
sources:
  recipe: https://github.com/NVIDIA/local-ai-inference-recipes/tree/7b2ee45/models/qwen/qwen3.8-27b/dgx-spark/linux/vllm/128gb/nvfp4
  geometry: >-
    Public copies of both config.json files. The sizes are the 21.95 GB and 3.85 GB that owners report for the model
    and the draft.
differences: >-
  None in the flags. Keep the image: without its fix (vllm-project/vllm#60252), this draft corrupts an answer after a
  hit in the prefix cache, which is on by default. The revision is the one that the source measured. The image's
  prebuilt kernel caches are not used, since the role keeps its own.
published_speed:
  tokens_per_second: {"1": 37}
  note: On coding prompts. Speculation gains less on free prose, and random tokens say nothing about it.
alternatives:
  sglang: {profile: qwen3.8-27b-nvfp4-sglang}

repo: nvidia/Qwen3.8-27B-NVFP4
revision: 482ca0f3832238542f8f5295dde86b5f22711d80
image: nvcr.io/nvidia/vllm:26.10.pre1-py3
max_utilization: 0.60  # The source lost Sparks at 0.70, and at 0.85 one hung while it tuned its kernels.
gate: {capable: true}
vllm_args:
  gpu_memory_utilization: 0.60
  max_model_len: 262144
  max_num_seqs: 8
  kv_cache_dtype: fp8
  async_scheduling: true
  enable_flashinfer_autotune: true
  kernel_config:
    linear_backend: nvfp4_dynamic
    nvfp4_dynamic_max_tokens: 16
    unquantized_linear_backend: flashinfer_cudnn
    linear_backend_per_quant: {fp8_w8a8: cutlass}
  compilation_config:
    pass_config: {fuse_act_quant: true}
    max_cudagraph_capture_size: 64
  speculative_config:
    method: dflash
    model: z-lab/Qwen3.8-27B-DFlash2
    num_speculative_tokens: 7
    draft_sample_method: probabilistic
    rejection_sample_method: standard
  reasoning_parser: qwen3
  enable_auto_tool_choice: true
  tool_call_parser: qwen3_xml

checkpoint_gib: 20.44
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
  quantization_config: {quant_method: modelopt, quant_algo: MIXED_PRECISION}
draft_gib: 3.58
draft_config:
  model_type: qwen3
  num_hidden_layers: 5
  hidden_size: 5120
  num_attention_heads: 32
  num_key_value_heads: 8
  head_dim: 128
  max_position_embeddings: 262144
  use_sliding_window: true
  sliding_window: 2048
  layer_types: [sliding_attention, sliding_attention, sliding_attention, sliding_attention, sliding_attention]
