---
galaxy_info:
  author: sparkedge.inference maintainers
  description: A service that ends an engine before the host runs out of memory
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
  platforms:
    - name: Debian
      versions: [bookworm, trixie]
    - name: Ubuntu
      versions: [noble]
  galaxy_tags: [memory, monitoring, vllm]
dependencies: []
