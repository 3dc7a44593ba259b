---
- name: Ask every Spark what it serves now
  sparkedge.inference.step:
    name: lock.look
  delegate_to: "{{ item }}"
  loop: "{{ __sparkedge_step.delegates }}"
  register: __sparkedge_result
  ignore_unreachable: true
  ignore_errors: true  # The rollout reads each outcome.
