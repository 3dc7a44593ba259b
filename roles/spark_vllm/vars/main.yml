---
__sparkedge_in_limit: "{{ query('ansible.builtin.inventory_hostnames', ansible_limit | default('all')) }}"  # noqa: var-naming[no-role-prefix]
