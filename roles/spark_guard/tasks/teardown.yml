---
- name: Remove the guard
  sparkedge.inference.step:
    name: guard.install
    options: {is_wanted: false}
