---
- name: Switch
  ansible.builtin.import_tasks: replace.yml

- name: Prove the path
  ansible.builtin.import_tasks: prove.yml
  when: not ansible_check_mode
