---
- name: Survey the Sparks
  ansible.builtin.import_tasks: survey.yml

- name: Keep their models and their key
  ansible.builtin.set_fact:
    # In check mode no Spark has switched, so the plan says what they would serve.
    spark_vllm_backends: >-
      {{ spark_vllm_planned_backends if ansible_check_mode and spark_vllm_planned_backends is defined
         else __spark_vllm_peers | sparkedge.inference.backends }}
    spark_vllm_engine_key: "{{ __spark_vllm_found_key }}"
    spark_vllm_silent_hosts: "{{ __spark_vllm_peers | dict2items | rejectattr('value') | map(attribute='key') | list }}"
  no_log: true

- name: Stop if nothing is deployed
  ansible.builtin.fail:
    msg: No Spark serves a model yet. Run site.yml on the Sparks first.
  when: not (spark_vllm_backends or spark_vllm_silent_hosts or ansible_check_mode)
