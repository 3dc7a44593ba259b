---
# Undoes the last switch. site.yml then skips the rejected entry until it changes.
#   -e spark_vllm_rollback_model=NAME    one model alone
- name: Roll back one Spark at a time
  hosts: "{{ groups['spark'] | default([]) or 'localhost' }}"
  become: true
  gather_facts: false
  serial: 1
  tasks:
    - name: Check the inventory
      sparkedge.inference.check_settings:

    - name: Roll back
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: rollback

- name: Publish the endpoint
  ansible.builtin.import_playbook: publish.yml
