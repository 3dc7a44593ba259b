---
# One screen for all hosts. Fails unless each of them serves.
- name: Ask the Sparks
  hosts: "{{ groups['spark'] | default([]) or 'localhost' }}"
  become: true
  gather_facts: false
  ignore_unreachable: true
  tasks:
    - name: Check the inventory
      sparkedge.inference.step:
        name: settings.check_inventory

    - name: Examine
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: status

- name: Ask the edge
  hosts: edge
  become: true
  gather_facts: false
  ignore_unreachable: true
  tasks:
    - name: Examine
      ansible.builtin.import_role:
        name: sparkedge.inference.edge_nginx
        tasks_from: status

- name: Report
  hosts: spark:edge
  gather_facts: false
  tasks:
    - name: Show the status  # noqa: run-once[task]
      sparkedge.inference.step:
        name: status.sum_up
      register: __sparkedge_result
      run_once: true

    - name: Fail unless every host serves  # noqa: run-once[task]
      sparkedge.inference.step:
        name: status.judge
      run_once: true
