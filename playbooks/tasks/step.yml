---
- name: Take a step on the hosts that it names
  when: inventory_hostname in __sparkedge_step.hosts
  block:
    - name: "{{ __sparkedge_step.title }}"
      ansible.builtin.include_role:
        name: sparkedge.inference.{{ __sparkedge_step.role }}
        tasks_from: "{{ __sparkedge_step.tasks }}"
        rolespec_validate: false
      vars:
        edge_nginx_backends: "{{ __sparkedge_step.backends }}"
  rescue:
    - name: Note the failure
      ansible.builtin.set_fact:
        __sparkedge_result:
          failed: true
          is_lost: "{{ ansible_failed_result.is_lost | default(false) }}"

- name: Find the next step  # noqa: run-once[task]
  sparkedge.inference.step:
    name: rollout.go_on
  run_once: true
  register: __sparkedge_step

- name: Go on
  ansible.builtin.include_tasks: step.yml
  when: __sparkedge_step.hosts | length > 0
