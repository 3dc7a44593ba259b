---
- name: Serve the models
  tags: [edge_nginx]
  block:
    - name: Configure
      ansible.builtin.import_tasks: site.yml
      vars:
        __edge_nginx_step: Check, configure and prove the edge

    # With a program missing, the step above has made its checks and changed nothing.
    - name: Install what is missing, then configure
      ansible.builtin.include_tasks:
        file: install.yml
        apply:
          tags: [edge_nginx]
      when: __edge_nginx_site.packages | length > 0 and not ansible_check_mode

    - name: Keep the summary
      ansible.builtin.set_fact:
        edge_nginx_summary: "{{ __edge_nginx_site.summary }}"
