---
- name: Add up the tokens
  sparkedge.inference.edge_usage_info:
    first_day: "{{ edge_nginx_usage_from | string }}"
    last_day: "{{ edge_nginx_usage_to | string }}"
  register: __edge_nginx_used

- name: Write the CSV and the page on the controller
  ansible.builtin.copy:
    content: "{{ __edge_nginx_used[item] }}"
    dest: "{{ __edge_nginx_usage_files[item] }}"
    mode: "0644"
  loop: [csv, page]
  diff: false
  delegate_to: localhost
  vars:
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"

- name: Show the usage
  sparkedge.inference.show:
    text: |
      {{ __edge_nginx_used.table }}

      By day: {{ __edge_nginx_usage_files.csv }}
      Chart:  {{ __edge_nginx_usage_files.page }}
    stats:
      sparkedge_usage: "{{ __edge_nginx_used.rows }}"
