---
galaxy_info:
  author: sparkedge.inference maintainers
  description: Serve models with vLLM under Docker Compose on a DGX Spark, with a memory check, a gate and rollback.
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
  platforms:
    - name: Debian
      versions: [trixie]
    - name: Ubuntu
      versions: [noble]
  galaxy_tags: [docker, nvidia, vllm]
dependencies: []
