---
# The walk sets soak_models and soak_limit anew for each run.
soak_entry:
  repo: HuggingFaceTB/SmolLM2-135M-Instruct
  image: "{{ lab_standin_image }}"
  vllm_args: "{{ lab_vllm_args | combine({'gpu_memory_utilization': 0.1, 'max_model_len': 512}) }}"
soak_models:
  spark7: [{name: first, aliases: [default]}, {name: second}]
  spark4: [{name: first, aliases: [default]}]
soak_limit: first

spark_vllm_models: "{{ soak_models[inventory_hostname] | map('combine', soak_entry) }}"
spark_vllm_drain_seconds: 20
spark_vllm_gate_seconds: 20

edge_nginx_clients:
  - {name: alice, key: sk-alice-only-for-the-lab}
  - {name: limited, key: sk-limited-only-for-the-lab, models: ["{{ soak_limit }}"]}
