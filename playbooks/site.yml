---
# Refuse, then prepare, then switch, then prove. Nothing changes until both preflights have passed.
# any_errors_fatal ends a play at an unreachable host, and max_fail_percentage ends the run with it.
# The steps check their own settings, and name a mistake in fewer words than Ansible's check of a role does.
# With no group `spark`, the first play runs on localhost to say so.
- name: Check the Sparks
  hosts: "{{ groups['spark'] | default([]) or 'localhost' }}"
  become: true
  gather_facts: false
  any_errors_fatal: true
  max_fail_percentage: 0
  tags: [spark_vllm, preflight]
  vars: &wiring
    spark_vllm_hosts: "{{ groups['spark'] | default([]) }}"
    spark_vllm_edge_hosts: "{{ groups['edge'] | default([]) }}"
  tasks:
    - name: Run the preflight
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: preflight
        rolespec_validate: false
      vars:
        __spark_vllm_checks_groups: true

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
        rolespec_validate: false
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
        rolespec_validate: false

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
        rolespec_validate: false

- name: Publish the endpoint
  ansible.builtin.import_playbook: publish.yml
