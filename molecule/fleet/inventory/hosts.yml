---
spark:
  hosts:
    spark4:
      spark_vllm_models: ["{{ fleet_chat }}", "{{ fleet_embedder }}"]
    spark5:
      spark_vllm_models: ["{{ fleet_chat }}"]
edge:
  hosts:
    edge5:
