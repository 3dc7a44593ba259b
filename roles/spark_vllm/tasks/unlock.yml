---
- name: Free the Sparks for the next run  # noqa: run-once[task]
  sparkedge.inference.spark_state:
    lock: release
    has_succeeded: "{{ lookup('sparkedge.inference.fleet', 'has_succeeded') }}"
    edges: "{{ __spark_vllm_edges_to_remember | default(omit) }}"
  delegate_to: "{{ item }}"
  loop: "{{ lookup('sparkedge.inference.fleet', 'locked_hosts') }}"
  run_once: true
  ignore_unreachable: true
  ignore_errors: true  # or run_once ends the play at an unreachable host
  register: __spark_vllm_unlocked
  tags: [always]
