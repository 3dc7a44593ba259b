---
spark:
  hosts:
    spark2:
  vars:
    spark_vllm_models:
      - name: sleeper
        repo: HuggingFaceTB/SmolLM2-135M-Instruct
        image: "{{ lab_vllm_image }}"
        vllm_args: "{{ lab_vllm_args | combine({'max_model_len': 512}) }}"
        env: "{{ lab_vllm_env }}"
        on_demand: true
        idle_minutes: 0.2
edge:
  hosts:
    edge2:
