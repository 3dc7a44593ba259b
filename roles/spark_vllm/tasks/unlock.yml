---
- name: Free the Sparks for the next run  # noqa: run-once[task]
  sparkedge.inference.step:
    name: lock.release
  delegate_to: "{{ item }}"
  loop: "{{ spark_vllm_hosts }}"
  run_once: true
  ignore_unreachable: true
  ignore_errors: true  # noqa: ignore-errors (or run_once ends the play at an unreachable host)
  tags: [always]
