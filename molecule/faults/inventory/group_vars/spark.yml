---
spark_vllm_models:
  - name: small
    repo: HuggingFaceTB/SmolLM2-135M-Instruct
    image: "{{ lab_standin_image }}"
    vllm_args: "{{ lab_vllm_args }}"

# Most tests want the harder switch, in which the old engine stops first.
spark_vllm_gapless: false
spark_vllm_drain_seconds: 20
spark_vllm_gate_seconds: 20
spark_vllm_hang_seconds: 15
spark_vllm_restart_limit: 2
spark_vllm_restart_delay_seconds: 2
