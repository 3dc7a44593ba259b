---
- name: Install and arm the guard
  sparkedge.inference.step:
    name: guard.install
  tags: [spark_guard]
