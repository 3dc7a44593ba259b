---
- name: Resolve each revision to one commit for all hosts  # noqa: run-once[task]
  sparkedge.inference.step:
    name: fetch.look_up
  delegate_to: "{{ item.host }}"
  loop: "{{ ansible_play_hosts | map('extract', hostvars, ['__sparkedge_plan', 'lookups']) | flatten | unique(true, 'key') }}"
  loop_control:
    label: "{{ item.key }}"
  run_once: true
  register: __sparkedge_found

- name: Look at the fabric
  ansible.builtin.import_tasks: fabric.yml
  check_mode: true

- name: Check the host with what was found
  ansible.builtin.import_tasks: check_host.yml
