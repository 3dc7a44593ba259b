---
- name: Ask each edge for its counts
  sparkedge.inference.step:
    name: team.count
  register: __sparkedge_result
  ignore_unreachable: true
  failed_when: false

- name: Add them up, and write the CSV and the page on the controller  # noqa: run-once[task]
  sparkedge.inference.step:
    name: team.report_usage
  run_once: true
