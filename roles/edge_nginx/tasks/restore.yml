---
# no_log would hide a mistake's message too, so the next task gives it.
- name: Read the backup
  sparkedge.inference.edge_backup:
    file: "{{ edge_nginx_backup_file }}"
  register: __edge_nginx_backup
  failed_when: false
  no_log: true

- name: Stop if it cannot be used
  sparkedge.inference.show:
    text: ""
    error: "{{ __edge_nginx_backup.msg | default(omit) }}"

- name: Apply it
  ansible.builtin.import_tasks: apply.yml
  vars:
    __edge_nginx_first_step: Restore the keys, the authority and the counts
    __edge_nginx_restored: "{{ __edge_nginx_backup.keyrings }}"
    __edge_nginx_keys_only: true

- name: Say what is next
  sparkedge.inference.show:
    text: >-
      {{ inventory_hostname }} {{ 'would have' if ansible_check_mode else 'has' }} the backup's keys, authority and counts.
      {{ '' if 'summary' in __edge_nginx_site else 'Run site.yml to serve with them.' }}
