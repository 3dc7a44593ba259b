---
spark_vllm_models:
  - name: chat
    repo: HuggingFaceTB/SmolLM2-135M-Instruct
    image: "{{ lab_standin_image }}"
    vllm_args: "{{ lab_vllm_args }}"
# One name for whichever host is the edge. The tests' client says which address it leads to.
edge_nginx_domain: team.lab.test
edge_nginx_tls: local
