---
galaxy_info:
  author: sparkedge.inference maintainers
  description: Serve vLLM engines at a public name through nginx, with TLS, keys and limits.
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
  platforms:
    - name: Debian
      versions: [bookworm, trixie]
    - name: Ubuntu
      versions: [noble]
  galaxy_tags: [nginx, tls, vllm]
dependencies: []
