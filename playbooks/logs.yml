---
# Each model's engine log, whichever port it is on.
#   -e spark_vllm_logs_model=NAME -e spark_vllm_logs_lines=500
#   -e spark_vllm_logs_follow=true    until Ctrl-C
#   -e spark_vllm_logs_failed=true    of the last engine that failed
- name: Read the engines' logs
  hosts: "{{ groups['spark'] | default([]) or 'localhost' }}"
  become: true
  gather_facts: false
  tasks:
    - name: Check the inventory
      sparkedge.inference.step:
        name: settings.check_inventory

    - name: Read and show
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: logs
