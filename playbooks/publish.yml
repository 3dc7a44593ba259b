---
# Points the edge at what the Sparks serve.
- name: Publish the endpoint
  hosts: spark:edge
  become: true
  gather_facts: false
  tags: [edge_nginx]
  vars_files: [vars/wiring.yml]
  tasks:
    - name: Lock and survey the Sparks
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: lock

    - name: Route to what they serve
      ansible.builtin.import_tasks: tasks/rollout.yml
