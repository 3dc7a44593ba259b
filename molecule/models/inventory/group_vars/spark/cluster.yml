---
cluster_env: {}
cluster_stands_in: false

cluster:
  - name: split
    repo: distilbert/distilgpt2
    nodes: [spark5, spark6]
    image: "{{ lab_standin_image if cluster_stands_in else lab_vllm_image }}"
    vllm_args: "{{ lab_vllm_args | combine({'gpu_memory_utilization': 0.15, 'max_model_len': 512}) }}"
    # Split embeddings are compiled even in eager mode, and the lab's image has no compiler.
    env: "{{ cluster_env if cluster_stands_in else lab_vllm_env | combine({'TORCHDYNAMO_DISABLE': '1'}) }}"
    # GPT-2 has none of its own.
    chat_template: !unsafe "{% for message in messages %}{{ message.content }} {% endfor %}The answer is"

spark_vllm_fabric_interface: fabric0
spark_vllm_allow_tcp: true
spark_vllm_restart_delay_seconds: 2
