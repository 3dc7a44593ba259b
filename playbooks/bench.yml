---
- name: Measure the deployed models
  hosts: "{{ groups['spark'] | default([]) or 'localhost' }}"
  become: true
  gather_facts: false
  tasks:
    - name: Check the inventory
      sparkedge.inference.check_settings:

    - name: Run the benchmark
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: bench
