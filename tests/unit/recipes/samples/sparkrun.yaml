# In the format of sparkrun.
recipe_version: "2"
model: acme/Chat-9B
runtime: vllm
container: eugr/spark-vllm:latest
max_nodes: 2
metadata:
  description: Small chat
defaults:
  port: 8000
  tensor_parallel: 2
  share: 0.6
  drafted: 3
  speculation: '{"method": "mtp", "num_speculative_tokens": {drafted}}'
env:
  VLLM_MARLIN_USE_ATOMIC_ADD: "1"
  HF_TOKEN: ${HF_TOKEN}
command: |
  vllm serve {model} --port {port} \
    -tp {tensor_parallel} \
    --gpu-memory-utilization {share} \
    --speculative-config '{speculation}'
post_commands:
  - curl http://{head_ip}:{port}/health
