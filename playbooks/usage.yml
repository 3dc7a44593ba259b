---
- name: Report the tokens that each client has used
  hosts: "{{ groups['edge'] | default([]) or 'localhost' }}"
  become: true
  gather_facts: false
  tasks:
    - name: Stop if there is no edge
      sparkedge.inference.show:
        text: ""
        error: The inventory has no group `edge` with a host in it, and only an edge keeps the token counts.
      when: not groups['edge'] | default([])

    - name: Report
      ansible.builtin.import_role:
        name: sparkedge.inference.edge_nginx
        tasks_from: usage
        rolespec_validate: false
