---
- name: Keep other runs out
  ansible.builtin.import_tasks: lock.yml

- name: Have the supervisor drain and stop the engines
  sparkedge.inference.step:
    name: upkeep.pause
  register: __sparkedge_found
