---
- name: Decide what to plan, and for what
  vars:
    __spark_vllm_plan_has_host: "{{ inventory_hostname in groups['all'] }}"
    __spark_vllm_plan_is_example: "{{ (ansible_host | default(inventory_hostname) | string).endswith('.invalid') }}"
    __spark_vllm_plan_lists: >-
      {{ spark_vllm_plan_profiles | bool or not query('ansible.builtin.varnames', '^spark_vllm_models$') }}
    __spark_vllm_plan_all: >-
      {{ [] if __spark_vllm_plan_lists
         else spark_vllm_models | sparkedge.inference.resolve_models(spark_vllm_profile_dirs) }}
  ansible.builtin.set_fact:
    # A GB10's MemTotal stands in for the example inventory's hosts, and for no inventory at all.
    __spark_vllm_plan_total_gib: >-
      {{ spark_vllm_plan_memory_gib | default('', true)
         or (121.7 if __spark_vllm_plan_is_example or not __spark_vllm_plan_has_host else '') }}
    __spark_vllm_plan_catalogue: "{{ __spark_vllm_plan_lists }}"
    __spark_vllm_plan_models: >-
      {{ __spark_vllm_plan_all | rejectattr('nodes') | list
         + __spark_vllm_plan_all | selectattr('nodes', 'contains', inventory_hostname) | list
         if __spark_vllm_plan_has_host else __spark_vllm_plan_all }}

- name: Forecast on the Spark
  when: __spark_vllm_plan_total_gib == ''
  become: true
  block:
    - name: Read what runs now
      sparkedge.inference.spark_state:
      register: __spark_vllm_plan_state

    - name: Forecast beside it
      ansible.builtin.include_tasks: plan_forecast.yml

- name: Forecast on the controller
  when: __spark_vllm_plan_total_gib != ''
  delegate_to: localhost
  vars:
    ansible_become: false
  block:
    - name: Forecast for an idle host
      ansible.builtin.include_tasks: plan_forecast.yml

- name: Report
  vars:
    __spark_vllm_plan: >-
      {{ __spark_vllm_plan_budget.pool | sparkedge.inference.profile_verdicts(spark_vllm_profile_dirs)
         if __spark_vllm_plan_catalogue else __spark_vllm_plan_budget }}
  block:
    - name: Show the plan
      sparkedge.inference.show:
        text: "{{ __spark_vllm_plan.report }}"

    - name: Return the plan to AWX
      vars:
        __spark_vllm_plan_keys: [verdict, reasons, host_left_gib, models, profiles, report]
      ansible.builtin.set_stats:
        data:
          sparkedge_plan: >-
            {{ {inventory_hostname: __spark_vllm_plan | dict2items
                                    | selectattr('key', 'in', __spark_vllm_plan_keys) | list | items2dict} }}
