---
summary: A multilingual embedding model, small enough to serve beside qwen3.6-35b-a3b-nvfp4, on the same image.
sources:
  recipe: vLLM's pooling runner. No published run on a Spark is behind this profile, so it has no speed.
  geometry: Public copies of the model's config.json. The size follows from its 596 million BF16 parameters.
differences: The context is 8,192 of the model's 32,768, which keeps the KV cache small.

repo: Qwen/Qwen3-Embedding-0.6B
image: nvcr.io/nvidia/vllm:26.10.pre1-py3
task: embed
concurrency: 4
vllm_args:
  runner: pooling
  max_model_len: 8192

checkpoint_gib: 1.11
model_config:
  model_type: qwen3
  num_hidden_layers: 28
  hidden_size: 1024
  num_attention_heads: 16
  num_key_value_heads: 8
  head_dim: 128
  max_position_embeddings: 32768
