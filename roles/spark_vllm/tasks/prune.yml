---
- name: Keep other runs out
  ansible.builtin.import_tasks: lock.yml

- name: Remove the weights, images and caches that no release needs
  sparkedge.inference.step:
    name: upkeep.prune

- name: Let other runs in
  ansible.builtin.import_tasks: unlock.yml
