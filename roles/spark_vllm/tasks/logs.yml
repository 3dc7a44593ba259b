---
- name: Read the engines' logs
  sparkedge.inference.step:
    name: upkeep.show_logs
  throttle: 1
