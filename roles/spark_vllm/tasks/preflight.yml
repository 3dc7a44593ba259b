---
- name: Read the settings
  sparkedge.inference.check_settings:
    groups: "{{ __spark_vllm_checks_groups | default(false) }}"
    models: required
  register: __spark_vllm_settings

- name: Survey the Sparks
  ansible.builtin.import_tasks: survey.yml

- name: Choose one engine key for all of them  # noqa: run-once[task]
  vars:
    __spark_vllm_has_own_key: "{{ spark_vllm_api_key and spark_vllm_api_key | trim != '' }}"
    __spark_vllm_found_key: "{{ lookup('sparkedge.inference.fleet', 'found_key') }}"
    __spark_vllm_new_key: sk-{{ lookup('ansible.builtin.password', '/dev/null', chars=['0123456789abcdef'], length=64) }}
  ansible.builtin.set_fact:
    __spark_vllm_key: "{{ spark_vllm_api_key if __spark_vllm_has_own_key else __spark_vllm_found_key or __spark_vllm_new_key }}"
    __spark_vllm_key_is_new: "{{ not __spark_vllm_has_own_key and not __spark_vllm_found_key }}"
  run_once: true
  no_log: true

- name: Check the host
  ansible.builtin.import_tasks: check_host.yml

- name: Look up new weights and the fabric
  ansible.builtin.include_tasks:
    file: look_up.yml
    apply:
      tags: [always]
  when: (lookup('sparkedge.inference.fleet', 'lookups') + __spark_vllm_nodes) | length > 0

- name: Find the edge's route to this host
  sparkedge.inference.spark_route:
    candidates: "{{ [spark_vllm_address] if spark_vllm_address else __spark_vllm_plan.addresses }}"
  delegate_to: "{{ item }}"
  loop: "{{ lookup('sparkedge.inference.fleet', 'callers') }}"
  register: __spark_vllm_routes

- name: Tell the edge what all of them will serve  # noqa: run-once[task]
  ansible.builtin.set_fact:
    spark_vllm_planned_backends: "{{ lookup('sparkedge.inference.fleet', 'planned_backends') }}"
  delegate_to: "{{ item }}"
  delegate_facts: true
  loop: "{{ spark_vllm_edge_hosts }}"
  run_once: true
