---
# Lists the clients as the edge serves them now. It changes nothing there.
#   -e edge_nginx_handover=NAME    also write that client's sheet
- name: Show the team
  hosts: "{{ groups['edge'] | default([]) or 'localhost' }}"
  become: true
  gather_facts: false
  tasks:
    - name: Stop if there is no edge
      sparkedge.inference.step:
        name: settings.need_an_edge
        options: {because: has clients}

    - name: List the clients
      ansible.builtin.import_role:
        name: sparkedge.inference.edge_nginx
        tasks_from: team
        rolespec_validate: false
