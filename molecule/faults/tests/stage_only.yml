---
- name: End a run just before its switch
  hosts: spark
  become: true
  gather_facts: false
  vars:
    spark_vllm_edge_hosts: "{{ groups['edge'] }}"
  tasks:
    - name: Check
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: preflight

    - name: Stage
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: prepare
