---
- name: Configure
  ansible.builtin.import_tasks: site.yml
  vars:
    __edge_nginx_step: "{{ __edge_nginx_first_step }}"

# While it lacks a program or has to make keys in its turn, the step above has made its checks and changed nothing.
- name: Get what is missing, then configure
  ansible.builtin.include_tasks:
    file: install.yml
    apply:
      tags: [edge_nginx]
  when: (__edge_nginx_site.packages | length > 0 or __edge_nginx_site.needs_keyrings) and not ansible_check_mode
