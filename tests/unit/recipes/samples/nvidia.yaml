# In the format of NVIDIA/local-ai-inference-recipes.
schema_version: 4
model: acme/chat
backend: vllm
topology:
  node_count: 1
runtime:
  kind: container
  image: eugr/spark-vllm:latest
  setup_command: |
    # Fill in the address first.
    export HEAD_IP="<address>"
    export IMAGE="eugr/spark-vllm:latest"
    mkdir -p "$HOME/.triton"
    docker run -it --gpus all \
      -e HF_TOKEN=$HF_TOKEN -e HEAD_IP="$HEAD_IP" -e VLLM_MARLIN_USE_ATOMIC_ADD=1 \
      -v "$HOME/.triton:/root/.triton" \
      --entrypoint /bin/bash "$IMAGE"
serve:
  command: |
    vllm serve acme/Chat-9B --tensor-parallel-size 1 --master-addr "$HEAD_IP" \
      --gpu-memory-utilization 0.60 \
      --speculative_config.method mtp \
      --speculative_config.num_speculative_tokens 3
