---
- name: Remove the guard
  sparkedge.inference.memory_guard:
    state: absent
