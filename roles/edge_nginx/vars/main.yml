---
# Ansible misses the password prompt of sudo-rs (ansible/ansible#85837). Ubuntu keeps the classic one as sudo.ws.
ansible_sudo_exe: >-  # noqa: var-naming[no-role-prefix]
  {{ hostvars[inventory_hostname].ansible_sudo_exe | default(ansible_become_exe) | default(lookup('ansible.builtin.config',
  'DEFAULT_BECOME_EXE')) | default('$(command -v sudo.ws || echo sudo)', true) }}
