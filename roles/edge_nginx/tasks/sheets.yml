---
- name: Write hand-over sheets
  when: edge_nginx_handover not in ([], '', none) and not ansible_check_mode
  block:
    - name: Write the sheets on the controller
      sparkedge.inference.step:
        name: team.write_sheets
      register: __sparkedge_result
      failed_when: false
      no_log: true

    - name: Say where they are
      sparkedge.inference.step:
        name: team.tell_of_sheets
