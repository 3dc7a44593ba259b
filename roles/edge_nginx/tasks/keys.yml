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

- name: Write hand-over sheets on request
  ansible.builtin.import_tasks: sheets.yml
  when: inventory_hostname == ansible_play_hosts | first
