---
- name: Serve the models
  tags: [edge_nginx]
  block:
    - name: Check, configure and prove the edge
      sparkedge.inference.step:
        name: edge.serve
      register: __sparkedge_result

    - name: Go on where it has to
      ansible.builtin.import_tasks: go_on.yml

    - name: Keep the summary
      ansible.builtin.set_fact:
        edge_nginx_summary: "{{ __sparkedge_result.summary }}"
