---
- name: Measure the deployed models
  hosts: spark
  become: true
  gather_facts: false
  tasks:
    - name: Run the benchmark
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: bench
