---
- name: Ask each model for an answer
  sparkedge.inference.spark_state:
    examine: true
  register: __spark_vllm_state

- name: Keep the findings
  ansible.builtin.set_fact:
    spark_vllm_status:
      serving: "{{ __spark_vllm_state.serving | default(false) }}"
      lines: "{{ __spark_vllm_state.lines | default(['UNREACHABLE']) }}"
      models: "{{ __spark_vllm_state.models | default([]) }}"
