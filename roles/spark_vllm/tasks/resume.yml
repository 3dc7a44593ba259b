---
- name: Keep other runs out
  ansible.builtin.import_tasks: lock.yml

- name: Check that the memory is free, and have the supervisor start the engines
  sparkedge.inference.step:
    name: upkeep.resume

- name: Wait for them
  ansible.builtin.import_tasks: settle.yml
