---
spark_vllm_models:
  - name: chat
    repo: HuggingFaceTB/SmolLM2-135M-Instruct
    image: "{{ lab_standin_image }}"
    vllm_args: "{{ lab_vllm_args }}"
# For the second authority on `neighbour`, which checks DNS-01 in a zone that takes signed updates.
lab_zone_secret: b25seS1mb3ItdGhlLWxhYi16b25lLTAxMjM0NTY3ODk=
