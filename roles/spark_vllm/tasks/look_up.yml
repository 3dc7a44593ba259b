---
- name: Resolve each revision to one commit for all hosts  # noqa: run-once[task]
  sparkedge.inference.hf_model_info:
    repo: "{{ item.repo | default(omit, true) }}"
    path: "{{ item.path | default(omit, true) }}"
    revision: "{{ item.revision }}"
    update: "{{ spark_vllm_update }}"
    cache_dir: "{{ hostvars[item.host].spark_vllm_cache_dir | default(spark_vllm_cache_dir) }}"
    token: "{{ spark_vllm_hf_token | default(omit, true) }}"
    endpoint: "{{ spark_vllm_hf_endpoint | default(omit, true) }}"
  delegate_to: "{{ item.host }}"
  loop: "{{ __spark_vllm_lookups }}"
  loop_control:
    label: "{{ item.key }}"
  run_once: true
  register: __spark_vllm_found

- name: Check the host for these weights
  ansible.builtin.import_tasks: check_host.yml
  vars:
    __spark_vllm_weights: "{{ dict(__spark_vllm_found.results | map(attribute='item.key') | zip(__spark_vllm_found.results)) }}"
