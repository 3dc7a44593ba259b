---
# Touches no engine and no other setting, and works while the Sparks are down.
- name: Apply the client keys
  hosts: "{{ groups['edge'] | default([]) or 'localhost' }}"
  become: true
  gather_facts: false
  vars_files: [vars/wiring.yml]
  tasks:
    - name: Stop if there is no edge
      sparkedge.inference.show:
        text: ""
        error: The inventory has no group `edge` with a host in it, and only an edge has client keys.
      when: not groups['edge'] | default([])

    - name: Keep other runs out, since an older list would undo this one
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: lock

    - name: Change the keys
      vars:
        __sparkedge_rescues_lost_hosts: true
        edge_nginx_hosts: "{{ groups['edge'] }}"
      block:
        - name: Add, change and revoke
          ansible.builtin.import_role:
            name: sparkedge.inference.edge_nginx
            tasks_from: keys
            rolespec_validate: false
          when: __sparkedge_restores is not defined

        - name: Restore
          ansible.builtin.import_role:
            name: sparkedge.inference.edge_nginx
            tasks_from: restore
            rolespec_validate: false
          when: __sparkedge_restores is defined
      always:
        - name: Let other runs in
          ansible.builtin.import_role:
            name: sparkedge.inference.spark_vllm
            tasks_from: unlock
            rolespec_validate: false
