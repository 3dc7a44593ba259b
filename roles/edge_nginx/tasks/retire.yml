---
- name: Take the site off
  sparkedge.inference.step:
    name: edge.retire
  delegate_to: "{{ item }}"
  loop: "{{ __sparkedge_step.delegates }}"
  register: __sparkedge_result
  ignore_unreachable: true
  ignore_errors: true  # The rollout reads each outcome.
