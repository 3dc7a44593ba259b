---
# Copy the jobs into your own prometheus.yml, and put your hosts' intranet addresses in place of the .invalid names.
global:
  # Longer than vLLM's idle limit of 5 s. A scraper that holds its connection open keeps a switch from draining.
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # node_exporter: the host's memory, and the file that spark_guard_metrics_dir puts in its textfile folder.
  - job_name: spark
    static_configs:
      - targets: [spark.invalid:9100]
    relabel_configs: &name_the_spark
      - source_labels: [__address__]
        regex: (.+):\d+
        target_label: spark

  # vLLM. A model has two ports and serves on one at a time, so half of these targets are always down.
  # The Spark's firewall must admit this server: see spark_vllm_allowed_networks.
  - job_name: vllm
    static_configs:
      - targets:
          - spark.invalid:8000
          - spark.invalid:18000
          - spark.invalid:8001
          - spark.invalid:18001
    relabel_configs: *name_the_spark

  # node_exporter on the edge, for the files that edge_nginx_metrics_dir puts in its textfile folder.
  - job_name: edge
    static_configs:
      - targets: [edge.invalid:9100]
