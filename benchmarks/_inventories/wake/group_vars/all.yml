---
# The reserve is a quarter of the memory, so beside the resident model there is room for two of the three others.
demand_weights: &weights
  repo: HuggingFaceTB/SmolLM2-135M-Instruct
  image: "{{ lab_standin_image }}"
demand_resident:
  <<: *weights
  name: resident
  vllm_args: {gpu_memory_utilization: 0.15, max_model_len: 512}
demand_sleeper:
  <<: *weights
  on_demand: true
  vllm_args: {gpu_memory_utilization: 0.25, max_model_len: 512}
demand_changes: {}  # by model, what a test lays over its entry

spark_vllm_models:
  - "{{ demand_sleeper | combine({'name': 'one'}, demand_changes.one | default({})) }}"
  - "{{ demand_sleeper | combine({'name': 'two'}, demand_changes.two | default({})) }}"
  - "{{ demand_sleeper | combine({'name': 'three'}, demand_changes.three | default({})) }}"
  - "{{ demand_resident }}"

edge_nginx_clients:
  - {name: alice, key: sk-alice-only-for-the-lab}
  - {name: bob, key: sk-bob-only-for-the-lab, models: [one]}
