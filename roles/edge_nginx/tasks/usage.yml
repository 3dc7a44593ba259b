---
# An edge that was off, or is new, lacks some counts. If none has any, the next task says why.
- name: Ask each edge for its counts
  sparkedge.inference.edge_usage_info:
    first_day: "{{ edge_nginx_usage_from | string }}"
    last_day: "{{ edge_nginx_usage_to | string }}"
  register: __edge_nginx_counted
  when: ansible_play_hosts | length > 1
  ignore_unreachable: true
  failed_when: false

- name: Report through one edge
  when: inventory_hostname == (__edge_nginx_counting + __edge_nginx_reached + ansible_play_hosts) | first
  vars:
    __edge_nginx_answers: "{{ ansible_play_hosts | map('extract', hostvars, '__edge_nginx_counted') | list }}"
    __edge_nginx_pairs: "{{ ansible_play_hosts | zip(__edge_nginx_answers) | list }}"
    __edge_nginx_counting: "{{ __edge_nginx_pairs | selectattr('1.tallies', 'defined') | map('first') | list }}"
    __edge_nginx_reached: "{{ __edge_nginx_pairs | rejectattr('1.unreachable', 'defined') | map('first') | list }}"
    __edge_nginx_left_out: "{{ ansible_play_hosts | reject('in', __edge_nginx_counting) | reject('eq', inventory_hostname) | list }}"
  block:
    - name: Add up the tokens
      sparkedge.inference.edge_usage_info:
        first_day: "{{ edge_nginx_usage_from | string }}"
        last_day: "{{ edge_nginx_usage_to | string }}"
        tallies: "{{ __edge_nginx_answers | map(attribute='tallies', default=[]) | flatten(1) }}"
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

          {% for edge in __edge_nginx_left_out %}
          {{ edge }} gave no counts, so any that it alone has are left out.
          {% endfor %}
          By day: {{ __edge_nginx_usage_files.csv }}
          Chart:  {{ __edge_nginx_usage_files.page }}
        stats:
          sparkedge_usage: "{{ __edge_nginx_used.rows }}"
