---
requires_ansible: ">=2.15.0"
plugin_routing:
  modules:
    edge_site:
      action_plugin: sparkedge.inference.module
    hf_model_info:
      action_plugin: sparkedge.inference.module
    hf_snapshot:
      action_plugin: sparkedge.inference.module
    spark_fabric:
      action_plugin: sparkedge.inference.module
    spark_state:
      action_plugin: sparkedge.inference.module
    vllm_image:
      action_plugin: sparkedge.inference.module
