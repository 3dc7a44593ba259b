---
# Touches no engine and no other setting, and works while the Sparks are down.
- name: Apply the client keys
  hosts: "{{ groups['edge'] | default([]) or 'localhost' }}"
  become: true
  gather_facts: false
  vars_files: [vars/wiring.yml]
  tasks:
    - name: Stop if there is no edge
      sparkedge.inference.step:
        name: settings.need_an_edge
        options: {because: has client keys}

    - name: Keep other runs out, since an older list would undo this one
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: lock

    - name: Change the keys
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
