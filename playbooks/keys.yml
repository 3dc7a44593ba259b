---
# Touches no engine and no other setting, and works while the Sparks are down.
- name: Apply the client keys
  hosts: "{{ groups['edge'] | default([]) or 'localhost' }}"
  become: true
  gather_facts: false
  tasks:
    - name: Stop if there is no edge
      sparkedge.inference.show:
        text: ""
        error: The inventory has no group `edge` with a host in it, and only an edge has client keys.
      when: not groups['edge'] | default([])

    - name: Add, change and revoke
      ansible.builtin.import_role:
        name: sparkedge.inference.edge_nginx
        tasks_from: keys
        rolespec_validate: false
      vars:
        edge_nginx_hosts: "{{ groups['edge'] }}"
