---
- name: Read the settings
  sparkedge.inference.check_settings:
    groups: false
    models: optional
  register: __spark_vllm_settings

- name: Forecast on the Spark
  when: not lookup('sparkedge.inference.fleet', 'assumed_gib')
  become: true
  block:
    - name: Read what runs now
      sparkedge.inference.spark_state:
      register: __spark_vllm_state

    - name: Forecast beside it
      ansible.builtin.include_tasks: plan_forecast.yml

- name: Forecast on the controller
  when: lookup('sparkedge.inference.fleet', 'assumed_gib') != ''
  delegate_to: localhost
  vars:
    ansible_become: false
  block:
    - name: Forecast for an idle host
      ansible.builtin.include_tasks: plan_forecast.yml

- name: Show the plan
  vars:
    __spark_vllm_forecast: "{{ lookup('sparkedge.inference.fleet', 'plan') }}"
  sparkedge.inference.show:
    text: "{{ __spark_vllm_forecast.report }}"
    stats:
      sparkedge_plan: "{{ {inventory_hostname: __spark_vllm_forecast} }}"
  throttle: 1
