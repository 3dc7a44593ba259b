---
- name: Find out whether sudo wants a password
  hosts: spark:edge
  gather_facts: false
  tags: [always]
  tasks:
    - name: Try it
      ansible.builtin.raw: "true"
      become: true
      register: attempt
      check_mode: false
      changed_when: false
      ignore_errors: true
      ignore_unreachable: true

    - name: Say what sudo said
      ansible.builtin.set_stats:
        data:
          refusals: "{{ [attempt.msg | default(''), attempt.stdout | default(''), attempt.stderr | default('')] }}"
      when: attempt is failed and attempt is not unreachable
