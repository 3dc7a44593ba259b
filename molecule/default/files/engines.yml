---
# Laid over the scenario's inventory: llama.cpp beside its vLLM.
edge_nginx_clients:
  - {name: default}
  - {name: free, key: sk-free-only-for-the-lab, priority: high}
  - {name: slow, key: sk-slow-only-for-the-lab, requests_per_minute: 1}
  - {name: rationed, key: sk-rationed-only-for-the-lab, tokens_per_day: 10}
  - {name: narrow, key: sk-narrow-only-for-the-lab, models: [small]}

engines_vllm:
  name: smollm2
  repo: HuggingFaceTB/SmolLM2-135M-Instruct
  image: "{{ lab_vllm_image }}"
  vllm_args: "{{ lab_vllm_args }}"
  env: "{{ lab_vllm_env }}"
engines_small:
  name: small
  repo: lab/SmolLM2-GGUF:F16
  image: "{{ lab_llama_cpp_image }}"
  engine_args: "{{ {'ctx_size': 512, 'threads': 1} | combine(engines_small_args | default({})) }}"
  memory_gib: 1

spark_vllm_restart_delay_seconds: 1
spark_vllm_models:
  - "{{ engines_first | default(engines_vllm) }}"
  - "{{ engines_small }}"
  - name: unknown
    engine: other
    repo: lab/SmolLM2-GGUF:F16
    image: "{{ lab_llama_cpp_image }}"
    command: -m {model} --host 0.0.0.0 --port {port} -c 512 -t 1
    memory_gib: 1
    on_demand: true
