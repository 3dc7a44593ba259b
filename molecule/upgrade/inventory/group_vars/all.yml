---
# Release 0.2.0 reads this file too, so it may use nothing newer. The tests write the profile `own`.
spark_vllm_models:
  - name: chat
    aliases: [gpt-4o]
    profile: own
    image: "{{ lab_standin_image }}"
    vllm_args: "{{ lab_vllm_args }}"
  - name: embedder
    task: embed
    repo: sentence-transformers/all-MiniLM-L6-v2
    image: "{{ lab_standin_image }}"
    vllm_args: "{{ lab_vllm_args | combine({'gpu_memory_utilization': 0.1, 'max_model_len': 256}) }}"
    env:
      MARK: "{{ upgrade_embedder_mark | default('first') }}"

edge_nginx_clients:
  - name: alice
    key: sk-alice-only-for-the-lab
  - name: bob
    key: sk-bob-only-for-the-lab
    models: [embedder]
  - name: carol
edge_nginx_tls: local
