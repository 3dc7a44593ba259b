---
- name: Report the tokens that each client has used
  hosts: "{{ groups['edge'] | default([]) or 'localhost' }}"
  become: true
  gather_facts: false
  tasks:
    - name: Stop if there is no edge
      sparkedge.inference.step:
        name: settings.need_an_edge
        options: {because: keeps the token counts}

    - name: Report
      ansible.builtin.import_role:
        name: sparkedge.inference.edge_nginx
        tasks_from: usage
        rolespec_validate: false
