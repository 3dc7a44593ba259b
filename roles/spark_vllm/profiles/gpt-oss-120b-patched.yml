---
summary: >-
  gpt-oss-120b on a patched vLLM with CUTLASS kernels for MXFP4. Build the image on the Spark first, in a clone of
  the source: ./build-and-copy.sh -t vllm-node-mxfp4 --exp-mxfp4
sources:
  recipe: https://github.com/eugr/spark-vllm-docker/blob/d660ee2/recipes/openai-gpt-oss-120b.yaml
  geometry: config.json of the model; the size is that of the files in its index.
differences: The vocabulary is local, and the context, the model's whole, is written out.
published_speed:
  tokens_per_second: {"1": 60}
  note: Owners measured 60.7 (eugr/spark-vllm-docker#345) and 59.5 (spark-arena/recipe-registry#17).

repo: openai/gpt-oss-120b
image: vllm-node-mxfp4
gate: {capable: true}
vllm_args:
  gpu_memory_utilization: 0.70
  max_model_len: 131072
  kv_cache_dtype: fp8
  max_num_batched_tokens: 8192
  enable_prefix_caching: true
  load_format: fastsafetensors
  quantization: mxfp4
  mxfp4_backend: CUTLASS
  mxfp4_layers: moe,qkv,o,lm_head
  attention_backend: FLASHINFER
  enable_auto_tool_choice: true
  tool_call_parser: openai
  reasoning_parser: openai_gptoss
env:
  VLLM_USE_FLASHINFER_MOE_MXFP4_MXFP8: "1"
  TIKTOKEN_ENCODINGS_BASE: /opt/extra
# gpt-oss would fetch its vocabulary at every start. The checksums are those that tiktoken itself expects.
extra_files:
  - url: https://openaipublic.blob.core.windows.net/encodings/o200k_base.tiktoken
    sha256: 446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d
  - url: https://openaipublic.blob.core.windows.net/encodings/cl100k_base.tiktoken
    sha256: 223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7

checkpoint_gib: 60.77
model_config:
  model_type: gpt_oss
  num_hidden_layers: 36
  hidden_size: 2880
  num_attention_heads: 64
  num_key_value_heads: 8
  head_dim: 64
  max_position_embeddings: 131072
  sliding_window: 128
  quantization_config: {quant_method: mxfp4}
