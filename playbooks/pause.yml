---
# Gives the Sparks' memory back for other work, until resume.yml.
#   -e spark_vllm_pause_model=NAME                        one model alone
#   -e '{"spark_vllm_pause_message": "Back on Monday."}'  what clients are told
- name: Pause the models
  hosts: "{{ groups['spark'] | default([]) or 'localhost' }}"
  become: true
  gather_facts: false
  any_errors_fatal: true
  vars_files: [vars/wiring.yml]
  tasks:
    - name: Check the inventory
      sparkedge.inference.step:
        name: settings.check_inventory

    - name: Pause
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: pause

- name: Have the edge pass the message on
  ansible.builtin.import_playbook: publish.yml

- name: Wait for the memory
  hosts: spark
  become: true
  gather_facts: false
  vars_files: [vars/wiring.yml]
  tasks:
    - name: Wait
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: settle
