---
# Saves all that an edge cannot make again, in ./sparkedge-private/sparkedge-backup.json or in:
#   -e edge_nginx_backup_file=FILE
- name: Back up the endpoint's identity
  hosts: "{{ groups['edge'] | default([]) or 'localhost' }}"
  become: true
  gather_facts: false
  tasks:
    - name: Stop if there is no edge
      sparkedge.inference.step:
        name: settings.need_an_edge
        options: {because: has something to back up}

    - name: Back up
      ansible.builtin.import_role:
        name: sparkedge.inference.edge_nginx
        tasks_from: backup
        rolespec_validate: false
