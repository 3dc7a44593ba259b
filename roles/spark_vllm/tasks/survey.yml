---
# Also reaches the Sparks that --limit leaves out. The result holds the key, so a failure is reported by a later task.
- name: Ask every Spark what it serves  # noqa: run-once[task]
  sparkedge.inference.step:
    name: lock.survey
  delegate_to: "{{ item }}"
  loop: "{{ spark_vllm_hosts }}"
  run_once: true
  register: __sparkedge_survey
  failed_when: false
  ignore_unreachable: true
  ignore_errors: true  # noqa: ignore-errors (or run_once ends the play at an unreachable host)
  no_log: true
