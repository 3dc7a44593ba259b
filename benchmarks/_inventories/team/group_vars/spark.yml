---
spark_vllm_models:
  - name: chat
    repo: HuggingFaceTB/SmolLM2-135M-Instruct
    image: "{{ lab_vllm_image }}"
    vllm_args: "{{ lab_vllm_args | combine({'max_num_seqs': 2}) }}"  # so that a few requests make a queue
    env: "{{ lab_vllm_env }}"
