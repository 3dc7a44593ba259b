---
# A step that has to hear the other edges, lacks a program or has to make keys in its turn has changed nothing yet.
- name: Ask the other edges and get what is missing
  ansible.builtin.include_tasks:
    file: finish.yml
    apply:
      tags: [always]
  when: __sparkedge_result.is_pending | default(false)
