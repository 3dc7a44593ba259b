---
- name: Read the model entries
  ansible.builtin.set_fact:
    __spark_vllm_entries: "{{ spark_vllm_models | sparkedge.inference.resolve_models(spark_vllm_profile_dirs) }}"

- name: Survey the Sparks
  ansible.builtin.import_tasks: survey.yml

- name: Choose one engine key for all of them  # noqa: run-once[task]
  vars:
    __spark_vllm_has_own_key: "{{ spark_vllm_api_key | default('', true) | string | trim | length > 0 }}"
  ansible.builtin.set_fact:
    __spark_vllm_key: >-
      {{ spark_vllm_api_key if __spark_vllm_has_own_key else __spark_vllm_found_key
         or 'sk-' ~ lookup('ansible.builtin.password', '/dev/null', chars=['0123456789abcdef'], length=64) }}
    __spark_vllm_key_is_new: "{{ not __spark_vllm_has_own_key and not __spark_vllm_found_key }}"
  run_once: true
  no_log: true

- name: Look at the fabric
  ansible.builtin.import_tasks: fabric.yml
  check_mode: true

- name: Check the host
  ansible.builtin.import_tasks: check_host.yml

- name: Look up the weights that are not pinned yet
  ansible.builtin.include_tasks:
    file: look_up.yml
    apply:
      tags: [always]
  vars:
    __spark_vllm_lookups: >-
      {{ ansible_play_hosts | map('extract', hostvars, ['__spark_vllm_host', 'lookups']) | flatten
         | groupby('key') | map('last') | map('first') | list }}
  when: __spark_vllm_lookups | length > 0

- name: Check the memory budget
  sparkedge.inference.unified_memory_budget:
    models: "{{ __spark_vllm_host.models }}"
    running: "{{ __spark_vllm_host.running }}"
    device: "{{ 'gpu' if spark_vllm_gpu | bool else 'cpu' }}"
    vram_gib: "{{ __spark_vllm_host.vram_gib }}"
    reserve_gib: "{{ spark_vllm_reserve_gib }}"
    floor_gib: "{{ spark_guard_floor_gib | default(omit) }}"
  register: __spark_vllm_budget

- name: Find the edge's route to this host
  sparkedge.inference.spark_route:
    candidates: "{{ [spark_vllm_address] if spark_vllm_address else __spark_vllm_host.addresses }}"
  delegate_to: "{{ item }}"
  loop: "{{ __spark_vllm_callers }}"
  register: __spark_vllm_routes

- name: Keep what this host will serve
  ansible.builtin.set_fact:
    __spark_vllm_planned:
      address: "{{ __spark_vllm_routes.results | map(attribute='address') | first | default('') }}"
      models: "{{ __spark_vllm_host.models }}"

- name: Tell the edge what all of them will serve  # noqa: run-once[task]
  ansible.builtin.set_fact:
    spark_vllm_planned_backends: >-
      {{ __spark_vllm_peers
         | combine(dict(ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, '__spark_vllm_planned'))))
         | sparkedge.inference.backends }}
  delegate_to: "{{ item }}"
  delegate_facts: true
  loop: "{{ spark_vllm_edge_hosts }}"
  run_once: true
