---
- name: Survey the Sparks
  ansible.builtin.import_tasks: survey.yml

- name: Keep their models and their key
  ansible.builtin.set_fact:
    spark_vllm_backends: "{{ __spark_vllm_peers | sparkedge.inference.backends }}"
    spark_vllm_engine_key: "{{ __spark_vllm_found_key }}"
    __spark_vllm_silent: "{{ __spark_vllm_peers | dict2items | rejectattr('value') | map(attribute='key') | list }}"
  no_log: true

- name: Refuse a partial picture
  ansible.builtin.fail:
    msg: >-
      {{ __spark_vllm_silent | join(', ') ~ ' did not answer, and the edge would lose what it serves. Bring it back, or take it out of the inventory.'
         if __spark_vllm_silent else 'No Spark serves a model yet. Run site.yml on the Sparks first.' }}
  when: __spark_vllm_silent | length > 0 or (spark_vllm_backends | length == 0 and not ansible_check_mode)
