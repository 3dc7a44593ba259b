---
summary: A multilingual reranker, small enough to serve beside qwen3.6-35b-a3b-nvfp4, on the same image.
sources:
  recipe: >-
    https://huggingface.co/BAAI/bge-reranker-v2-m3 on vLLM's pooling runner. No published run on a Spark is behind this
    profile, so it has no speed.
  geometry: A public copy of the model's config.json. The size follows from its 568 million FP32 parameters.
differences: None.

repo: BAAI/bge-reranker-v2-m3
image: nvcr.io/nvidia/vllm:26.10.pre1-py3
task: rerank
concurrency: 4
vllm_args:
  runner: pooling
  max_model_len: 8192

checkpoint_gib: 2.12
model_config:
  architectures: [XLMRobertaForSequenceClassification]
  model_type: xlm-roberta
  num_hidden_layers: 24
  hidden_size: 1024
  num_attention_heads: 16
  max_position_embeddings: 8194
  torch_dtype: float32
