---
- name: Check Docker, the GPU, the disk and the ports
  sparkedge.inference.spark_preflight:
    host: "{{ inventory_hostname }}"
    models: "{{ __spark_vllm_entries }}"
    weights: "{{ __spark_vllm_weights | default({}) }}"
    peers: "{{ __spark_vllm_peers }}"
    left_out: "{{ __spark_vllm_left_out }}"
    api_key: "{{ __spark_vllm_key }}"
    api_key_is_new: "{{ __spark_vllm_key_is_new }}"
    cache_dir: "{{ spark_vllm_cache_dir }}"
    gpu: "{{ spark_vllm_gpu }}"
    update: "{{ spark_vllm_update }}"
    take_over: "{{ spark_vllm_take_over }}"
    fabrics: "{{ __spark_vllm_fabrics }}"
    allow_tcp: "{{ spark_vllm_allow_tcp }}"
  register: __spark_vllm_host
