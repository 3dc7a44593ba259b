---
- name: Measure the deployed models
  hosts: "{{ groups['spark'] | default([]) or 'localhost' }}"
  become: true
  gather_facts: false
  tasks:
    - name: Check the inventory
      sparkedge.inference.step:
        name: settings.check_inventory

    - name: Run the benchmark
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: bench
