---
# The field report's engine, as its author set it up by hand.
services:
  vllm:
    image: nvcr.io/nvidia/vllm:26.05.post1-py3
    gpus: all
    ipc: host
    network_mode: host
    shm_size: 16gb
    restart: "no"
    volumes: ["~/.cache/huggingface:/root/.cache/huggingface"]
    environment: ["HF_TOKEN=${HF_TOKEN}", "VLLM_API_KEY=${VLLM_API_KEY}"]
    command: >
      vllm serve Qwen/Qwen3.6-35B-A3B-FP8 --host 0.0.0.0 --port 8000 --tensor-parallel-size 1
      --gpu-memory-utilization 0.70 --max-model-len 32768 --max-num-batched-tokens 8192 --kv-cache-dtype fp8
      --enable-prefix-caching --trust-remote-code
      --enable-auto-tool-choice --tool-call-parser qwen3_coder --reasoning-parser qwen3
