---
spark:
  hosts:
    spark5:
    spark6:
  vars:
    spark_vllm_models: "{{ lookup('ansible.builtin.vars', models_set | default('parts')) }}"
edge:
  hosts:
    edge6:
