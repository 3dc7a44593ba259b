---
namespace: sparkedge
name: inference
version: 0.3.0
readme: README.md
authors:
  - The sparkedge.inference maintainers
description: A TLS-secured, authenticated, OpenAI-compatible vLLM endpoint on an NVIDIA DGX Spark, behind nginx
license:
  - GPL-3.0-or-later
tags: [ai, linux, infrastructure, vllm, nginx]
dependencies: {}
repository: https://example.invalid/sparkedge/inference

# Release with `make dist`, which packs only what is committed. A * here also matches a slash.
build_ignore:
  # Hidden files and inventories, which may hold secrets.
  - ".*"
  - "*/.*"
  - inventory*
  - "*/inventory*"
  - "*group_vars"
  - "*host_vars"
  - "*sparkedge-handover-*"
  - "*sparkedge-private"
  - "*sparkedge-backup*"
  # What only a clone needs.
  - Makefile
  - ansible.cfg
  - apt-packages.txt
  - awx
  - benchmarks
  - collections
  - dist
  - execution-environment.yml
  - lab
  - molecule
  - playbooks/collections
  - pyproject.toml
  - requirements-dev.txt
  - site.yml
  - sparkedge_cli
  - tests
  - tools
