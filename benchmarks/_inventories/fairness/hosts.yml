---
spark:
  hosts:
    spark2:
  vars:
    fairness_model:
      repo: HuggingFaceTB/SmolLM2-135M-Instruct
      image: "{{ lab_vllm_image }}"
      vllm_args: "{{ lab_vllm_args | combine({'max_model_len': 8192}) }}"
      env: "{{ lab_vllm_env }}"
      gate: {waive: [long_prompt]}  # which takes minutes on a CPU
    spark_vllm_models:
      - "{{ fairness_model | combine({'name': 'ours'}) }}"
      - "{{ fairness_model | combine({'name': 'stock', 'vllm_args': {'long_prefill_token_threshold': 0}}, recursive=true) }}"
edge:
  hosts:
    edge2:
  vars:
    edge_nginx_timeout_seconds: 30  # as a tunnel that cuts a silent stream
