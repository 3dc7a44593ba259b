---
# Refuse, then prepare, then switch, then prove. Nothing changes until both preflights have passed.
# any_errors_fatal ends a play at an unreachable host, and max_fail_percentage ends the run with it.
- name: Check the Sparks
  hosts: spark
  become: true
  gather_facts: false
  any_errors_fatal: true
  max_fail_percentage: 0
  tags: [spark_vllm, preflight]
  vars: &wiring
    spark_vllm_hosts: "{{ groups['spark'] }}"
    spark_vllm_edge_hosts: "{{ groups['edge'] | default([]) }}"
  tasks:
    - name: Run the preflight
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: preflight

- name: Check the edge
  hosts: edge
  become: true
  gather_facts: false
  any_errors_fatal: true
  max_fail_percentage: 0
  tags: [edge_nginx, preflight]
  tasks:
    - name: Run the preflight
      ansible.builtin.import_role:
        name: sparkedge.inference.edge_nginx
        tasks_from: preflight
      vars:
        edge_nginx_backends: "{{ spark_vllm_planned_backends | default([]) }}"

- name: Prepare the Sparks while their engines serve
  hosts: spark
  become: true
  gather_facts: false
  any_errors_fatal: true
  max_fail_percentage: 0
  tags: [spark_vllm]
  vars: *wiring
  tasks:
    - name: Stage the releases
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: prepare

- name: Switch one Spark at a time
  hosts: spark
  become: true
  gather_facts: false
  serial: 1  # with any_errors_fatal, Ansible would go on to the next Spark after one became unreachable
  tags: [spark_vllm]
  vars: *wiring
  tasks:
    - name: Switch and prove
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: switch

- name: Publish the endpoint
  ansible.builtin.import_playbook: publish.yml
