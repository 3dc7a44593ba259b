---
# Refuse, prepare, roll out. Nothing changes until both preflights have passed.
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
  vars:
    __sparkedge_if_cut_off: Nothing has changed.
  vars_files: [vars/wiring.yml]
  tasks:
    - name: Run the preflight
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: preflight
        rolespec_validate: false

- name: Check the edge
  hosts: edge
  become: true
  gather_facts: false
  any_errors_fatal: true
  max_fail_percentage: 0
  tags: [edge_nginx, preflight]
  vars_files: [vars/wiring.yml]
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
  vars:
    __sparkedge_if_cut_off: The engines serve as before. A download goes on by itself, and the next run joins it.
  vars_files: [vars/wiring.yml]
  tasks:
    - name: Stage the releases
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: prepare
        rolespec_validate: false

- name: Roll out, or go back if a step fails
  hosts: spark:edge
  become: true
  gather_facts: false
  vars:
    __sparkedge_if_cut_off: >-
      A Spark that had begun to switch finishes by itself, or goes back if the new engine fails. The old names are
      routed either way. Run the same command again to finish the change.
  vars_files: [vars/wiring.yml]
  tasks:
    - name: Lock and survey the Sparks, if this run has left them out
      ansible.builtin.include_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: lock
        apply:
          tags: [always]
      when: __sparkedge_survey is not defined and spark_vllm_planned_backends is not defined
      tags: [edge_nginx]

    - name: Expand the edge's routes, switch one Spark at a time, and contract the routes
      ansible.builtin.import_tasks: tasks/rollout.yml
      tags: [always]
