---
spark_vllm_models:
  - name: small
    repo: distilbert/distilgpt2
    image: "{{ lab_standin_image }}"
    vllm_args: "{{ lab_vllm_args | combine({'max_model_len': 512}) }}"
    # The tests change this to make a new release.
    env:
      SHIPPED_BY: "{{ shipped_by | default('molecule') }}"
