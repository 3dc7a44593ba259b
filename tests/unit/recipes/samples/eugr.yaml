# In the format of eugr/spark-vllm-docker.
recipe_version: "1"
name: Small chat
model: acme/Chat-9B
container: vllm-node
defaults:
  port: 8000
  tensor_parallel: 2
  share: 0.6
  drafted: 3
env:
  VLLM_MARLIN_USE_ATOMIC_ADD: 1
command: |
  vllm serve acme/Chat-9B --host 0.0.0.0 --port {port} \
    -tp {tensor_parallel} --distributed-executor-backend ray \
    --gpu-memory-utilization {share} \
    --speculative-config '{{"method":"mtp","num_speculative_tokens":{drafted}}}'
