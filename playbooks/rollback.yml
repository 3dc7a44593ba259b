---
# Undoes the last switch. site.yml then skips the rejected entry until it changes.
#   -e spark_vllm_rollback_model=NAME    one model alone
- name: Roll back one Spark at a time
  hosts: spark
  become: true
  gather_facts: false
  serial: 1
  tasks:
    - name: Roll back
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: rollback

- name: Publish the endpoint
  ansible.builtin.import_playbook: publish.yml
