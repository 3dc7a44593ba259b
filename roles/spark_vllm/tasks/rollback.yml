---
- name: Deploy the releases that ran before
  ansible.builtin.import_tasks: main.yml
  vars:
    __sparkedge_rolls_back: true

- name: Say what serves
  sparkedge.inference.step:
    name: switch.tell_of_rollback
  vars:
    __sparkedge_rolls_back: true
