---
requires_ansible: ">=2.15.0"
plugin_routing:
  action:
    edge_site: &run_module
      redirect: sparkedge.inference.run_module
    endpoint_clients: *run_module
    hf_model_info: *run_module
    hf_share: *run_module
    hf_snapshot: *run_module
    memory_guard: *run_module
    spark_fabric: *run_module
    spark_preflight: *run_module
    spark_probe: *run_module
    spark_release: *run_module
    spark_route: *run_module
    spark_switch: *run_module
    vllm_bench: *run_module
    vllm_image: *run_module
