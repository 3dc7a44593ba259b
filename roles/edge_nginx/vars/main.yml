---
__edge_nginx_usage_files:
  csv: "{{ edge_nginx_usage_file }}"
  page: "{{ edge_nginx_usage_file | regex_replace('[.]csv$') }}.html"
__edge_nginx_all: "{{ edge_nginx_hosts + __edge_nginx_former_hosts | default([]) }}"
__edge_nginx_peers: "{{ __edge_nginx_all if __edge_nginx_all | length > 1 else [] }}"
__edge_nginx_answers: "{{ __edge_nginx_asked.results | default([]) | selectattr('keyring', 'defined') | list }}"
# Ansible misses the password prompt of sudo-rs (ansible/ansible#85837). Ubuntu keeps the classic one as sudo.ws.
ansible_sudo_exe: >-  # noqa: var-naming[no-role-prefix]
  {{ hostvars[inventory_hostname].ansible_sudo_exe | default(ansible_become_exe) | default(lookup('ansible.builtin.config',
  'DEFAULT_BECOME_EXE')) | default('$(command -v sudo.ws || echo sudo)', true) }}
