---
- name: Arm the memory guard
  ansible.builtin.import_role:
    name: sparkedge.inference.spark_guard
    rolespec_validate: false

- name: Fetch what the host lacks
  ansible.builtin.include_tasks:
    file: fetch.yml
    apply:
      tags: [always]
  when: __sparkedge_plan.missing | default({}) | length > 0

- name: Install the switch and the supervisor, and stage the releases
  sparkedge.inference.step:
    name: deploy.stage
  register: __sparkedge_staged
