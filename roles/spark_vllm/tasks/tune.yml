---
- name: Check the deployment
  ansible.builtin.import_tasks: preflight.yml

- name: Find the alternatives, on one Spark
  sparkedge.inference.step:
    name: tune.begin
  register: __sparkedge_tuning
  when: inventory_hostname == ansible_play_hosts | first

- name: Try them
  when: __sparkedge_tuning is not skipped
  block:
    - name: Plan and fetch each
      ansible.builtin.include_tasks: tune_prepare.yml
      loop: "{{ __sparkedge_tuning.names | default([]) }}"
      loop_control:
        loop_var: __sparkedge_alternative

    - name: Say how long it takes
      sparkedge.inference.step:
        name: tune.announce

    - name: Start, gate and measure each
      sparkedge.inference.step:
        name: tune.conduct
      register: __sparkedge_result
      when: not ansible_check_mode

    - name: Rank them
      sparkedge.inference.step:
        name: tune.rank
      when: not ansible_check_mode

    - name: Wait until the model serves again
      sparkedge.inference.step:
        name: tune.settle
      when: not ansible_check_mode

- name: Let other runs in
  ansible.builtin.import_tasks: unlock.yml
