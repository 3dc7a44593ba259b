---
- name: Drain, start and gate, or return to the last good deployment
  sparkedge.inference.step:
    name: switch.replace
  register: __sparkedge_result
