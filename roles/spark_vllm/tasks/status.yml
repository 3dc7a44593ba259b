---
- name: Ask each model for an answer
  sparkedge.inference.spark_state:
    examine: true
  register: __sparkedge_found

- name: Keep the findings
  ansible.builtin.set_fact:
    spark_vllm_status:
      serving: "{{ __sparkedge_found.serving | default(false) }}"
      lines: "{{ __sparkedge_found.lines | default(['UNREACHABLE']) }}"
      models: "{{ __sparkedge_found.models | default([]) }}"
