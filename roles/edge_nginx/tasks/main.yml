---
- name: Serve the models
  tags: [edge_nginx]
  block:
    - name: Apply the settings
      ansible.builtin.import_tasks: apply.yml
      vars:
        __edge_nginx_first_step: Check, configure and prove the edge

    - name: Keep the summary
      ansible.builtin.set_fact:
        edge_nginx_summary: "{{ __edge_nginx_site.summary }}"
