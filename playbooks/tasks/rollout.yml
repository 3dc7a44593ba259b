---
# The order of the steps, and the way back, are the function `rollout` in plugins/plugin_utils/_rollout/rollout.py.
- name: Find the first step  # noqa: run-once[task]
  sparkedge.inference.step:
    name: rollout.begin
  run_once: true
  register: __sparkedge_step

- name: Take the steps
  ansible.builtin.import_tasks: step.yml

- name: Let other runs in
  ansible.builtin.import_role:
    name: sparkedge.inference.spark_vllm
    tasks_from: unlock
    rolespec_validate: false

- name: Say how the run has ended
  sparkedge.inference.step:
    name: rollout.end
  when: inventory_hostname in __sparkedge_step.speakers
