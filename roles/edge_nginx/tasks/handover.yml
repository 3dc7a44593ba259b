---
# no_log would hide a mistake's message too, so the last task gives it.
- name: Write the sheets on the controller
  sparkedge.inference.edge_keys_info:
    handover: "{{ edge_nginx_handover }}"
    handover_dir: "{{ edge_nginx_handover_dir }}"
  register: __edge_nginx_handover
  failed_when: false
  no_log: true

- name: Say where they are
  sparkedge.inference.show:
    text: The sheets are {{ edge_nginx_handover_dir }}/sparkedge-handover-*.txt. Each holds a key, so send it privately.
    error: "{{ __edge_nginx_handover.msg | default(omit) }}"
