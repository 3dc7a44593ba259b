---
- name: Wait until the paused engines have given their memory back and the others serve
  sparkedge.inference.spark_pause:
    state: settled
    model: "{{ lookup('sparkedge.inference.fleet', 'chosen_model') }}"
    expected_gib: "{{ __spark_vllm_paused.expected_gib | default(0) }}"
