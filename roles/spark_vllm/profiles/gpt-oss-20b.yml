---
summary: gpt-oss-20b on vLLM's own image.
sources:
  recipe: https://github.com/djangodevreng/dgx-spark-benchmarks/tree/5636536/results/gpt-oss/gpt-oss-20b/mxfp4
  geometry: >-
    GPT_OSS_20B_config.json in
    https://github.com/ai-dynamo/aiconfigurator/tree/main/src/aiconfigurator/model_configs
differences: >-
  Sized by concurrency; the source has a utilization of 0.90, which breaks the reserve. The prefix cache is on, and the
  tool parser is that of https://github.com/vllm-project/recipes/blob/8959cf6/models/openai/gpt-oss-20b.yaml
published_speed:
  tokens_per_second: {"1": 47, "10": 180}
  note: Measured without tools and the prefix cache.

repo: openai/gpt-oss-20b
image: vllm/vllm-openai:v0.26.0-aarch64-cu129-ubuntu2404
concurrency: 16
gate: {capable: true}
vllm_args:
  max_model_len: 131072
  kv_cache_dtype: fp8
  enable_prefix_caching: true
  async_scheduling: true
  max_num_batched_tokens: 8192
  max_cudagraph_capture_size: 2048
  enable_auto_tool_choice: true
  tool_call_parser: openai
env:
  TIKTOKEN_ENCODINGS_BASE: /opt/extra
# gpt-oss would fetch its vocabulary at every start. The checksums are those that tiktoken itself expects.
extra_files:
  - url: https://openaipublic.blob.core.windows.net/encodings/o200k_base.tiktoken
    sha256: 446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d
  - url: https://openaipublic.blob.core.windows.net/encodings/cl100k_base.tiktoken
    sha256: 223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7

checkpoint_gib: 12.82
model_config:
  model_type: gpt_oss
  num_hidden_layers: 24
  hidden_size: 2880
  num_attention_heads: 64
  num_key_value_heads: 8
  head_dim: 64
  max_position_embeddings: 131072
  sliding_window: 128
  quantization_config: {quant_method: mxfp4}
