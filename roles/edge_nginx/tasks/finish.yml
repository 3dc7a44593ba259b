---
- name: Take the step with what the other edges know
  ansible.builtin.include_tasks:
    file: with_others.yml
    apply:
      tags: [always]
  when: __sparkedge_result.must_ask | default(false)

- name: Get what is missing, and take the step in turn
  ansible.builtin.include_tasks:
    file: install.yml
    apply:
      tags: [always]
  when: __sparkedge_result.is_pending | default(false)
