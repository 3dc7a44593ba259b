---
- name: Read each model's geometry and size, where no profile has them
  sparkedge.inference.hf_model_info:
    repo: "{{ __spark_vllm_plan_model.repo | default(omit, true) }}"
    path: "{{ __spark_vllm_plan_model.path | default(omit, true) }}"
    revision: "{{ __spark_vllm_plan_model.revision }}"
    update: "{{ spark_vllm_update }}"
    cache_dir: "{{ spark_vllm_cache_dir }}"
    token: "{{ spark_vllm_hf_token | default(omit, true) }}"
    endpoint: "{{ spark_vllm_hf_endpoint | default(omit, true) }}"
  loop: "{{ __spark_vllm_plan_models }}"
  loop_control:
    loop_var: __spark_vllm_plan_model
    label: "{{ __spark_vllm_plan_model.name }}"
  register: __spark_vllm_plan_info
  when: __spark_vllm_plan_model.model_config is none or __spark_vllm_plan_model.checkpoint_gib is none

- name: Work out the budget
  vars:
    __spark_vllm_plan_geometry: >-
      {{ __spark_vllm_plan_info.results | default([]) | map('dict2items')
         | map('selectattr', 'key', 'in', ['model_config', 'checkpoint_gib']) | map('list') | map('items2dict') | list }}
  sparkedge.inference.unified_memory_budget:
    models: "{{ __spark_vllm_plan_models | zip(__spark_vllm_plan_geometry) | map('combine') | list }}"
    enforce: false
    total_gib: "{{ __spark_vllm_plan_total_gib }}"
    vram_gib: "{{ __spark_vllm_plan_state.gpu.vram_gib | default(omit, true) if spark_vllm_gpu | bool else omit }}"
    device: "{{ 'gpu' if spark_vllm_gpu | bool else 'cpu' }}"
    reserve_gib: "{{ spark_vllm_reserve_gib }}"
    floor_gib: "{{ spark_guard_floor_gib | default(omit) }}"
    running: "{{ __spark_vllm_plan_state.models | default([]) | selectattr('running') | list }}"
  register: __spark_vllm_plan_budget
