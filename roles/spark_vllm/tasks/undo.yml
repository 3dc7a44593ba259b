---
- name: Go back to the releases and the key from before this run
  sparkedge.inference.step:
    name: switch.undo
  register: __sparkedge_result
