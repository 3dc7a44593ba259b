---
# Saves all that an edge cannot make again, in ./sparkedge-private/sparkedge-backup.json or in:
#   -e edge_nginx_backup_file=FILE
- name: Back up the endpoint's identity
  hosts: "{{ groups['edge'] | default([]) or 'localhost' }}"
  become: true
  gather_facts: false
  tasks:
    - name: Stop if there is no edge
      sparkedge.inference.show:
        text: ""
        error: The inventory has no group `edge` with a host in it, and only an edge has something to back up.
      when: not groups['edge'] | default([])

    - name: Back up
      ansible.builtin.import_role:
        name: sparkedge.inference.edge_nginx
        tasks_from: backup
        rolespec_validate: false
