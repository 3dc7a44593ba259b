---
# Will it fit, and for how many users? Changes nothing.
#   -e spark_vllm_plan_memory_gib=121.7    with no Spark at hand
#   -e spark_vllm_plan_profiles=true       every profile, in place of spark_vllm_models
- name: Forecast the memory of each Spark
  hosts: "{{ groups['spark'] | default([]) or 'localhost' }}"
  gather_facts: false
  vars_files: [vars/wiring.yml]
  tasks:
    - name: Plan
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: plan
