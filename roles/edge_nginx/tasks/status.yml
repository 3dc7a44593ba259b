---
- name: Ask the edge
  sparkedge.inference.edge_site_info:
  register: __sparkedge_result

- name: Keep the answer
  ansible.builtin.set_fact:
    edge_nginx_status: "{{ __sparkedge_result.status | default({'serving': false, 'lines': ['UNREACHABLE']}) }}"
