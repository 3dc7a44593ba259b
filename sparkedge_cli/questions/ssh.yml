---
- name: Find out how Ansible reaches each Spark
  hosts: spark
  gather_facts: false
  tags: [always]
  tasks:
    - name: Say it
      ansible.builtin.set_stats:
        data:
          sparks:
            - name: "{{ inventory_hostname }}"
              is_local: "{{ ansible_connection == 'local' }}"
              host: "{{ ansible_host }}"
              user: "{{ ansible_user | default('', true) }}"
              port: "{{ ansible_port | default('', true) }}"
              key: "{{ ansible_ssh_private_key_file | default(ansible_private_key_file) | default('', true) }}"
              options: "{{ ansible_ssh_args | default('') }} {{ ansible_ssh_common_args | default('') }}"
