---
- name: Take the lock
  ansible.builtin.import_tasks: take_lock.yml

- name: Wait for another run's lock
  ansible.builtin.include_tasks:
    file: wait_for_lock.yml
    apply:
      tags: [always]
  when: __sparkedge_survey.results | selectattr('locked_by', 'defined') | list | length > 0
