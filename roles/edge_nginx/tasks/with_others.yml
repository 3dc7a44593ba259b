---
# Also reaches the edges that --limit leaves out. One that gives no answer is named by the step that needs it.
- name: Ask the edges, present and former, for their keys
  sparkedge.inference.step:
    name: edge.identity
  delegate_to: "{{ item }}"
  loop: "{{ __sparkedge_result.edges_to_ask }}"
  register: __sparkedge_identities
  failed_when: false
  ignore_unreachable: true
  no_log: true

- name: Take the step
  sparkedge.inference.step:
    name: "{{ __sparkedge_result.step }}"
    options: {has_asked: true}
  register: __sparkedge_result
