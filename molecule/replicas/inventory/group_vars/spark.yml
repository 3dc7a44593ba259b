---
replicas_model:
  name: small
  repo: HuggingFaceTB/SmolLM2-135M-Instruct
  image: "{{ lab_standin_image }}"
  vllm_args: "{{ lab_vllm_args }}"
replicas_change: {}  # what a test lays over it

spark_vllm_models: ["{{ replicas_model | combine(replicas_change) }}"]
spark_vllm_gapless: false
spark_vllm_restart_delay_seconds: 60  # so that a request which waits for a restart is seen to
spark_vllm_wake_seconds: 50
