---
spark_vllm_models:
  - name: smollm2
    repo: HuggingFaceTB/SmolLM2-135M-Instruct
    image: "{{ lab_vllm_image }}"
    vllm_args: "{{ lab_vllm_args }}"
    env: "{{ lab_vllm_env }}"

# The tests look for this everywhere, and for the API key that the role generates.
spark_vllm_hf_token: hf_CanaryThatMustShowUpNowhere0123456789
