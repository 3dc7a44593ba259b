---
# Removes the weights and images that the collection fetched and that neither the current nor the last good
# deployment needs. --check lists them.
- name: Give disk space back
  hosts: "{{ groups['spark'] | default([]) or 'localhost' }}"
  become: true
  gather_facts: false
  vars_files: [vars/wiring.yml]
  tasks:
    - name: Check the inventory
      sparkedge.inference.step:
        name: settings.check_inventory

    - name: Prune
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: prune
