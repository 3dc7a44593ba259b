---
summary: Gemma 4 26B-A4B in NVFP4 with tools and reasoning. Google's assistant model drafts four tokens at a time.
sources:
  recipe: https://github.com/NVIDIA/local-ai-inference-recipes/tree/7b2ee45/models/google/gemma-4-26b-a4b/dgx-spark/linux/vllm/128gb
  geometry: >-
    That of gemma-4-26b-a4b-nvfp4. The assistant reads the model's KV cache and keeps none. Its size is the 0.4 billion
    BF16 parameters given in https://megamote.com/blog/gemma-4-mtp-vllm, rounded up.
differences: >-
  Sized by concurrency for the source's eight sequences, in place of its utilization of 0.80 and its max_num_seqs.
  vLLM's own loader replaces instanttensor, which takes memory from the KV cache. The revision is the one that the
  source measured. Keep the image: this assistant fails to start on vLLM 0.26.0.
published_speed:
  tokens_per_second: {"1": 78}
  note: On coding prompts. Speculation gains less on free prose, and random tokens say nothing about it.
alternatives:
  plain: {profile: gemma-4-26b-a4b-nvfp4}
  instanttensor: {vllm_args: {load_format: instanttensor}}  # the source's loader

repo: nvidia/Gemma-4-26B-A4B-NVFP4
revision: a19cfe00be84568a6867111c9a68c9c44fdcffe6
image: eugr/spark-vllm:nightly-20261016
vllm_version: "0.32.0"
concurrency: 8
gate: {capable: true}
vllm_args:
  max_model_len: 262144
  max_num_batched_tokens: 4096
  enable_prefix_caching: true
  speculative_config:
    method: mtp
    model: google/gemma-4-26B-A4B-it-assistant
    num_speculative_tokens: 4
    moe_backend: triton
  reasoning_parser: gemma4
  enable_auto_tool_choice: true
  tool_call_parser: gemma4

checkpoint_gib: 17.5
draft_gib: 0.8
model_config:
  vision_config: {}  # It takes pictures.
  model_type: gemma4_text
  num_hidden_layers: 30
  hidden_size: 2816
  num_attention_heads: 16
  num_key_value_heads: 8
  head_dim: 256
  num_global_key_value_heads: 2
  global_head_dim: 512
  max_position_embeddings: 262144
  sliding_window: 1024
  sliding_window_pattern: 6
  quantization_config: {quant_method: modelopt, quant_algo: NVFP4}
