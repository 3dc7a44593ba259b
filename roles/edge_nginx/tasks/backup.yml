---
- name: Read the keys, the authority and the counts
  sparkedge.inference.step:
    name: edge.identity
  register: __sparkedge_identities
  failed_when: false
  no_log: true

- name: Save them on the controller  # noqa: run-once[task]
  sparkedge.inference.step:
    name: team.back_up
  run_once: true
