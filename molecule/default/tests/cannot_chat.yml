---
spark_vllm_models:
  - name: smollm2
    repo: HuggingFaceTB/SmolLM2-135M-Instruct
    image: "{{ lab_vllm_image }}"
    vllm_args: "{{ lab_vllm_args }}"
    env: "{{ lab_vllm_env }}"
    chat_template: !unsafe "{{ raise_exception('no chat today') }}"
