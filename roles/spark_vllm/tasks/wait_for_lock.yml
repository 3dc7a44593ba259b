---
- name: See whether the run that has the lock is alive, for up to 90 s  # noqa: run-once[task]
  sparkedge.inference.step:
    name: lock.watch
  delegate_to: "{{ item }}"
  loop: "{{ spark_vllm_hosts }}"
  run_once: true
  register: __sparkedge_result
  ignore_unreachable: true
  ignore_errors: true  # noqa: ignore-errors (or run_once ends the play at an unreachable host)

- name: Take the lock if it has lapsed
  ansible.builtin.import_tasks: take_lock.yml

- name: Stop while another run changes the Sparks  # noqa: run-once[task]
  sparkedge.inference.step:
    name: lock.refuse
  run_once: true
