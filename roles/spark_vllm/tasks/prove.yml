---
- name: Ask each engine from another machine
  sparkedge.inference.step:
    name: switch.prove
  delegate_to: "{{ spark_vllm_probe_host or inventory_hostname }}"
