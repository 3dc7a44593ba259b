---
# Also reaches the edges that --limit leaves out. One that gives no answer is named by the step that needs it.
- name: Ask the edges, present and former, for their keys
  sparkedge.inference.edge_keys_info:
  delegate_to: "{{ item }}"
  loop: "{{ __edge_nginx_peers | select('in', groups['all']) | list }}"
  register: __edge_nginx_asked
  failed_when: false
  ignore_unreachable: true
  no_log: true
