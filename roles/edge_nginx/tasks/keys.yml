---
- name: Say what the list would revoke
  ansible.builtin.import_tasks: preflight.yml
  vars:
    __edge_nginx_keys_only: true

- name: Apply the keys
  ansible.builtin.import_tasks: apply.yml
  vars:
    __edge_nginx_first_step: Apply the client keys
    __edge_nginx_keys_only: true

- name: Say what has changed
  sparkedge.inference.show:
    text: |
      Added:   {{ __edge_nginx_site.clients.added | join(', ') or 'nobody' }}
      Changed: {{ __edge_nginx_site.clients.changed | join(', ') or 'nobody' }}
      Revoked: {{ __edge_nginx_site.clients.revoked | join(', ') or 'nobody' }}
    stats:
      sparkedge_keys: "{{ {inventory_hostname: __edge_nginx_site.clients} }}"

- name: Write hand-over sheets  # noqa: run-once[task]
  ansible.builtin.include_tasks: handover.yml
  when: edge_nginx_handover not in ([], '', none) and not ansible_check_mode
  run_once: true
