---
# ansible-builder build --tag registry.example.com/sparkedge-ee
# The collection is left out on purpose: an AWX project brings it, at the commit that the job names.
version: 3
images:
  base_image:
    name: quay.io/centos/centos:stream9
dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  ansible_core:
    package_pip: ansible-core>=2.15
  ansible_runner:
    package_pip: ansible-runner
  system:
    - git-core [platform:rpm]
    - openssh-clients [platform:rpm]
    - sshpass [platform:rpm]
