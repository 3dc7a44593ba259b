---
- name: Take the site off the edges, and leave the Spark
  hosts: edge
  become: true
  gather_facts: false
  tasks:
    - name: Tear down
      ansible.builtin.import_role:
        name: sparkedge.inference.edge_nginx
        tasks_from: teardown
      vars:
        edge_nginx_remove_certificates: true
        edge_nginx_remove_keys: true
