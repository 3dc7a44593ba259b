---
- name: Read the clients' cards
  sparkedge.inference.step:
    name: team.read_cards
  register: __sparkedge_result
  ignore_unreachable: true

- name: List the clients  # noqa: run-once[task]
  sparkedge.inference.step:
    name: team.list_clients
  register: __sparkedge_found
  run_once: true

- name: Write hand-over sheets on request
  ansible.builtin.import_tasks: sheets.yml
  when: inventory_hostname == __sparkedge_found.edge
