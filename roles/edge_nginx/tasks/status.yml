---
- name: Ask the edge
  sparkedge.inference.edge_site_info:
  register: __edge_nginx_info

- name: Keep the answer
  ansible.builtin.set_fact:
    edge_nginx_status: "{{ __edge_nginx_info.status | default({'serving': false, 'lines': ['UNREACHABLE']}) }}"
