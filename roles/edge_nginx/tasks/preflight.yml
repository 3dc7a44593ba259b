---
- name: Check that the edge can be set up
  sparkedge.inference.step:
    name: edge.check
  register: __sparkedge_result
  tags: [edge_nginx]

- name: Go on where it has to
  ansible.builtin.import_tasks: go_on.yml
  tags: [edge_nginx]
