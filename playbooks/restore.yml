---
# Gives the edges what backup.yml has saved. It works before or after a new edge's first site.yml.
#   -e edge_nginx_backup_file=FILE
- name: Restore the endpoint's identity, as one more change of the keys
  ansible.builtin.import_playbook: keys.yml
  vars:
    __sparkedge_restores: true
