---
- name: Say what the list would revoke
  sparkedge.inference.step:
    name: edge.check_keys
  register: __sparkedge_result

- name: Go on where it has to
  ansible.builtin.import_tasks: go_on.yml

- name: Apply the client keys
  sparkedge.inference.step:
    name: edge.apply_keys
  register: __sparkedge_result

- name: Go on where it has to
  ansible.builtin.import_tasks: go_on.yml

- name: Say what has changed
  sparkedge.inference.step:
    name: team.tell_of_keys

- name: Write hand-over sheets  # noqa: run-once[task]
  when: edge_nginx_handover not in ([], '', none) and not ansible_check_mode
  run_once: true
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
