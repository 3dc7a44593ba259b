---
- name: Survey the Sparks
  ansible.builtin.import_tasks: survey.yml

- name: Join their models
  sparkedge.inference.step:
    name: lock.discover
  register: __sparkedge_result
  no_log: true

- name: Keep their models and their key
  ansible.builtin.set_fact:
    spark_vllm_backends: "{{ __sparkedge_result.backends }}"
    spark_vllm_engine_key: "{{ __sparkedge_result.key }}"
    spark_vllm_silent_hosts: "{{ __sparkedge_result.silent }}"
  no_log: true

- name: Stop if nothing is deployed
  ansible.builtin.fail:
    msg: No Spark serves a model yet. Run site.yml on the Sparks first.
  when: not (spark_vllm_backends or spark_vllm_silent_hosts or ansible_check_mode)
