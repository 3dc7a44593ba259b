---
- name: Read the settings
  sparkedge.inference.check_settings:
    groups: "{{ __spark_vllm_checks_groups | default(false) }}"
    models: optional
  register: __spark_vllm_settings

- name: Forecast on the Spark
  when: not lookup('sparkedge.inference.fleet', 'assumed_gib')
  become: true
  block:
    - name: Survey the Sparks
      ansible.builtin.include_tasks: survey.yml

    - name: Find what a run would start or keep
      sparkedge.inference.spark_preflight:
        foresee: true
        host: "{{ inventory_hostname }}"
        models: "{{ lookup('sparkedge.inference.fleet', 'to_plan') }}"
        peers: "{{ lookup('sparkedge.inference.fleet', 'peers') }}"
        api_key: ""
        cache_dir: "{{ spark_vllm_cache_dir }}"
        gpu: "{{ spark_vllm_gpu }}"
        update: "{{ spark_vllm_update }}"
        take_over: "{{ spark_vllm_take_over }}"
      register: __spark_vllm_foreseen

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
