---
# Points the edge at what the Sparks serve, or undoes a change that has failed. site.yml ends with it.
- name: Learn what the Sparks serve, if this run has left them out
  hosts: "{{ lookup('sparkedge.inference.fleet', 'surveying_hosts') }}"
  become: true
  gather_facts: false
  any_errors_fatal: true
  tags: [edge_nginx]
  vars_files: [vars/wiring.yml]
  tasks:
    - name: Lock and survey
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: lock

- name: Publish the endpoint
  hosts: "{{ lookup('sparkedge.inference.fleet', 'publishing_hosts') }}"
  become: true
  gather_facts: false
  tags: [edge_nginx]
  vars:
    __sparkedge_rescues_lost_hosts: true
  vars_files: [vars/wiring.yml]
  tasks:
    - name: Contract
      block:
        - name: Route to what serves
          ansible.builtin.import_tasks: tasks/contract.yml
      rescue:
        - name: Note the failure
          ansible.builtin.set_fact:
            __sparkedge_failure: publish

- name: End the run
  hosts: "{{ lookup('sparkedge.inference.fleet', 'last_hosts') }}"
  become: true
  gather_facts: false
  tags: [always]
  vars_files: [vars/wiring.yml]
  tasks:
    - name: Undo a change that has failed
      ansible.builtin.include_tasks: tasks/undo.yml
      vars:
        __sparkedge_undoes: true
      when: lookup('sparkedge.inference.fleet', 'failed_hosts') | length > 0

    - name: Take the site off the hosts that are edges no more  # noqa: run-once[task]
      sparkedge.inference.edge_site:
        state: absent
        remove_keys: "{{ item.has_moved }}"
        spared_generations: "{{ item.spared }}"
      delegate_to: "{{ item.host }}"
      loop: "{{ lookup('sparkedge.inference.fleet', 'retirements') }}"
      register: __sparkedge_retired
      run_once: true
      ignore_unreachable: true
      ignore_errors: true  # noqa: ignore-errors

    - name: Let other runs in
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: unlock
        rolespec_validate: false
      vars:
        __spark_vllm_edges_to_remember: "{{ lookup('sparkedge.inference.fleet', 'edges_to_remember') }}"

    - name: Show the endpoint
      vars:
        __sparkedge_ending: "{{ lookup('sparkedge.inference.fleet', 'ending') }}"
      sparkedge.inference.show:
        text: "{{ __sparkedge_ending.text }}"
        stats:
          sparkedge_endpoint: "{{ __sparkedge_ending.endpoint }}"
          sparkedge_rollback: "{{ __sparkedge_ending.rollback or omit }}"
        error: "{{ __sparkedge_ending.error }}"
