---
- name: Remove the guard
  hosts: spark
  become: true
  gather_facts: false
  tasks:
    - name: Remove
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_guard
        tasks_from: teardown
