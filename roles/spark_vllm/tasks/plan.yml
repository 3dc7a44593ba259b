---
- name: Read the settings
  sparkedge.inference.step:
    name: plan.read
  register: __sparkedge_settings

- name: Forecast on the Spark, or with none on the controller
  vars:
    # Through hostvars, since a delegated task reads this with the other host's variables.
    ansible_become: >-
      {{ not hostvars[inventory_hostname]['__sparkedge_settings'].assumed_gib
      and hostvars[inventory_hostname].ansible_become | default(true) | bool }}
  block:
    - name: Survey the Sparks
      ansible.builtin.include_tasks: survey.yml
      when: not __sparkedge_settings.assumed_gib

    - name: Find what a run would start or keep
      sparkedge.inference.step:
        name: plan.foresee
      register: __sparkedge_plan

    - name: Read each model's geometry and size, where no profile has them
      sparkedge.inference.step:
        name: fetch.look_up
      delegate_to: "{{ 'localhost' if __sparkedge_settings.assumed_gib else inventory_hostname }}"
      loop: "{{ __sparkedge_plan.lookups }}"
      loop_control:
        label: "{{ item.key }}"
      register: __sparkedge_found

- name: Show the plan
  sparkedge.inference.step:
    name: plan.forecast
  throttle: 1
