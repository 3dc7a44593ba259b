---
- name: Read the keys, the authority and the counts
  sparkedge.inference.edge_keys_info:
  register: __edge_nginx_identity
  failed_when: false
  no_log: true

- name: Save them on the controller  # noqa: run-once[task]
  sparkedge.inference.edge_backup:
    file: "{{ edge_nginx_backup_file }}"
    save: __edge_nginx_identity
  run_once: true
