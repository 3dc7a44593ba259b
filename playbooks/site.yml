---
# Refuse, prepare, expand, switch, contract. Nothing changes until both preflights have passed.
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
  vars_files: [vars/wiring.yml]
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
  vars_files: [vars/wiring.yml]
  tasks:
    - name: Run the preflight
      ansible.builtin.import_role:
        name: sparkedge.inference.edge_nginx
        tasks_from: preflight
        rolespec_validate: false
      vars:
        edge_nginx_hosts: "{{ spark_vllm_edge_hosts }}"
        edge_nginx_backends: "{{ spark_vllm_planned_backends | default([]) }}"

- name: Prepare the Sparks while their engines serve
  hosts: spark
  become: true
  gather_facts: false
  any_errors_fatal: true
  max_fail_percentage: 0
  tags: [spark_vllm]
  vars_files: [vars/wiring.yml]
  tasks:
    - name: Stage the releases
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: prepare
        rolespec_validate: false

# From here on a failure is noted and not final, so that the last play can undo the change.
- name: Ready the edge for the change
  hosts: "{{ lookup('sparkedge.inference.fleet', 'expanding_edges') }}"
  become: true
  gather_facts: false
  tags: [edge_nginx]
  vars:
    __sparkedge_rescues_lost_hosts: true
  vars_files: [vars/wiring.yml]
  tasks:
    - name: Expand
      block:
        - name: Route to the old engines and the new
          ansible.builtin.import_tasks: tasks/expand.yml

        - name: Say which names will have a gap  # noqa: run-once[task]
          sparkedge.inference.show:
            text: "{{ lookup('sparkedge.inference.fleet', 'announcement') }}"
          run_once: true
      rescue:
        - name: Note the failure
          ansible.builtin.set_fact:
            __sparkedge_failure: expand

- name: Switch one Spark at a time
  hosts: "{{ lookup('sparkedge.inference.fleet', 'switching_sparks') }}"
  become: true
  gather_facts: false
  serial: 1
  tags: [spark_vllm]
  vars:
    __sparkedge_rescues_lost_hosts: true
  vars_files: [vars/wiring.yml]
  tasks:
    - name: Switch, unless an earlier Spark has failed
      when: not lookup('sparkedge.inference.fleet', 'failed_hosts')
      block:
        - name: Switch and prove
          ansible.builtin.import_role:
            name: sparkedge.inference.spark_vllm
            tasks_from: switch
            rolespec_validate: false
      rescue:
        - name: Note the failure
          ansible.builtin.set_fact:
            __sparkedge_failure: "{{ 'switch' if __spark_vllm_switch is failed else 'proof' }}"

- name: Publish the endpoint
  ansible.builtin.import_playbook: publish.yml
