---
- name: Restore the keys, the authority and the counts
  sparkedge.inference.step:
    name: edge.restore
  register: __sparkedge_result

- name: Go on where it has to
  ansible.builtin.import_tasks: go_on.yml

- name: Say what is next
  sparkedge.inference.step:
    name: team.tell_of_restore
