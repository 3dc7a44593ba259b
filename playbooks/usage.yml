---
# The engines do the counting, so every edge has the same totals, and one is asked.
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

    - name: Report  # noqa: run-once[task]
      ansible.builtin.import_role:
        name: sparkedge.inference.edge_nginx
        tasks_from: usage
        rolespec_validate: false
      run_once: true
