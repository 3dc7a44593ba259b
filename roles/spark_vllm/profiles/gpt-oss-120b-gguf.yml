---
summary: The large gpt-oss on llama.cpp, with no image to build. Four requests share its whole context.
sources:
  recipe: https://github.com/ggml-org/llama.cpp/blob/70dde08/benches/dgx-spark/dgx-spark.md
  geometry: None is needed. The size is the source's.
differences: >-
  The source measures its own build with llama-bench; this is the server, from llama.cpp's image, with the same batch,
  attention and loading. That image's tag moves, and each Spark keeps the build that it first pulled. memory_gib is
  the weights, 4.5 GiB of cache, 4 of old prompts, and an allowance for buffers.
published_speed:
  tokens_per_second: {"1": 59, "8": 159}
  note: With short prompts, and no server.

engine: llama.cpp
repo: ggml-org/gpt-oss-120b-GGUF:MXFP4
revision: d932fcea62f83e088d8f076a2cd2d7eb02dfa682
image: ghcr.io/ggml-org/llama.cpp:server-cuda13
memory_gib: 74
gate: {capable: true}
engine_args:
  ctx_size: 131072
  n_gpu_layers: 99
  batch_size: 2048
  ubatch_size: 2048
  flash_attn: "on"
  direct_io: true
  cache_ram: 4096
  jinja: true

checkpoint_gib: 59.02
