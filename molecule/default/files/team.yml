---
# Laid over the scenario's inventory: an edge with no domain, named keys, and models that suit a coding agent.
edge_nginx_domain: ""
edge_nginx_acme_email: ""
edge_nginx_tls: local
edge_nginx_metrics_dir: /var/tmp/metrics
edge_nginx_clients:
  - {name: alice}
  - {name: batch, priority: low}
  - {name: rationed, tokens_per_day: "{{ team_ration | default(1000000) }}"}
  - {name: gone, key: sk-gone-only-for-the-lab, expires: 2020-01-31}
  - {name: real, models: [smollm2]}
  - {name: standin, models: [standin]}

team_args:
  max_model_len: 32768  # the field report's
  hf_overrides: {max_position_embeddings: 32768}  # The model was trained on 8,192.
  kv_cache_memory_bytes: 1610612736
  override_generation_config: {temperature: 0, max_new_tokens: 64}
  enable_auto_tool_choice: true
  tool_call_parser: hermes
  max_num_seqs: 2  # so that a few requests make a queue

spark_vllm_models:
  - name: smollm2
    repo: HuggingFaceTB/SmolLM2-135M-Instruct
    image: "{{ lab_vllm_image }}"
    chat_template: "{{ lookup('ansible.builtin.file', inventory_dir ~ '/../files/strict.jinja') }}"
    vllm_args: "{{ lab_vllm_args | combine(team_args) }}"
    env: "{{ lab_vllm_env }}"
    gate: {waive: [tool_call, long_prompt]}  # The template hides the tools and long turns from it.
    on_demand: true
  - name: standin
    repo: HuggingFaceTB/SmolLM2-135M-Instruct
    image: "{{ lab_standin_image }}"
    vllm_args: "{{ lab_vllm_args | combine(team_args) }}"
