---
- name: Preflight
  ansible.builtin.import_tasks: site.yml
  check_mode: true
  diff: false
  tags: [edge_nginx]
  vars:
    __edge_nginx_step: Check that the edge can be set up
    __edge_nginx_only_checks: true
