---
summary: gpt-oss-120b on NVIDIA's stock image. Risky; gpt-oss-120b-patched is the one that people report working.
risk: >-
  A GB10 has no kernel of its own for MXFP4. With these settings the field report's Spark lost 47 GB in six seconds
  on the first request and froze, and other attempts hung on the first decode.
sources:
  recipe: https://corti.com/why-qwen3-6-35b-runs-on-a-nvidia-dgx-spark-and-gpt-oss-120b-fought-me-every-step/
  geometry: config.json of the model; the size is that of the files in its index.
differences: The vocabulary is local, and the tool and reasoning parsers are set. The report never got an answer.

repo: openai/gpt-oss-120b
image: nvcr.io/nvidia/vllm:26.05.post1-py3
gate: {capable: true}
vllm_args:
  gpu_memory_utilization: 0.70
  max_model_len: 32768
  enable_auto_tool_choice: true
  tool_call_parser: openai
  reasoning_parser: openai_gptoss
env:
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
