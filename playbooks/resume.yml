---
# Ends a pause, if the memory is free again.
#   -e spark_vllm_pause_model=NAME    one model alone
- name: Resume the models
  hosts: "{{ groups['spark'] | default([]) or 'localhost' }}"
  become: true
  gather_facts: false
  any_errors_fatal: true
  vars_files: [vars/wiring.yml]
  tasks:
    - name: Check the inventory
      sparkedge.inference.step:
        name: settings.check_inventory

    - name: Resume
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: resume

- name: Publish the endpoint
  ansible.builtin.import_playbook: publish.yml
