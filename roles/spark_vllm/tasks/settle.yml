---
- name: Wait until the paused engines have given their memory back and the others serve
  sparkedge.inference.step:
    name: upkeep.settle
