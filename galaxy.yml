---
namespace: sparkedge
name: inference
version: 0.1.0
readme: README.md
authors:
  - The sparkedge.inference maintainers
description: A TLS-secured, authenticated, OpenAI-compatible vLLM endpoint on an NVIDIA DGX Spark, behind nginx
license:
  - GPL-3.0-or-later
tags: [ai, linux, infrastructure, vllm, nginx]
dependencies: {}
repository: https://example.invalid/sparkedge/inference
