---
# no_log would hide a mistake's message too, so the last task gives it.
- name: Make the sheets
  sparkedge.inference.edge_keys_info:
    handover: "{{ edge_nginx_handover }}"
  register: __edge_nginx_handover
  failed_when: false
  no_log: true

- name: Save them on the controller
  ansible.builtin.copy:
    content: "{{ __edge_nginx_handover.sheets[item] }}"
    dest: "{{ edge_nginx_handover_dir }}/sparkedge-handover-{{ item }}.txt"
    mode: "0600"
  loop: "{{ __edge_nginx_handover.sheets | default({}) | list }}"
  diff: false
  delegate_to: localhost
  vars:
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"

- name: Say where they are
  sparkedge.inference.show:
    text: The sheets are {{ edge_nginx_handover_dir }}/sparkedge-handover-*.txt. Each holds a key, so send it privately.
    error: "{{ __edge_nginx_handover.msg | default(omit) }}"
