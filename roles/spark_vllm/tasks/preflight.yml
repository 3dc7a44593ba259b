---
- name: Read the settings
  sparkedge.inference.step:
    name: settings.read
  register: __sparkedge_settings

- name: Lock and survey the Sparks
  ansible.builtin.import_tasks: lock.yml

- name: Check the host
  ansible.builtin.import_tasks: check_host.yml

- name: Look up new weights and the fabric
  ansible.builtin.include_tasks:
    file: look_up.yml
    apply:
      tags: [always]
  when: __sparkedge_plan.lookups | length > 0 or __sparkedge_plan.is_in_a_group

- name: Find the edge's route to this host
  sparkedge.inference.step:
    name: deploy.find_route
  delegate_to: "{{ item }}"
  loop: "{{ (spark_vllm_edge_hosts + [spark_vllm_probe_host]) | select | unique | list }}"
  register: __sparkedge_routes

- name: Tell the edges what all Sparks will serve  # noqa: run-once[task]
  when: spark_vllm_edge_hosts | length > 0
  run_once: true
  block:
    - name: Check that an edge can follow the change
      sparkedge.inference.step:
        name: deploy.plan_routes
      register: __sparkedge_result

    - name: Tell the edges
      ansible.builtin.set_fact:
        spark_vllm_planned_backends: "{{ __sparkedge_result.backends }}"
      delegate_to: "{{ item }}"
      delegate_facts: true
      loop: "{{ spark_vllm_edge_hosts }}"
