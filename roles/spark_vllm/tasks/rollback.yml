---
- name: Return to the last good deployment
  sparkedge.inference.spark_switch:
    to: last_good
    model: "{{ spark_vllm_rollback_model or omit }}"
  register: __spark_vllm_switch

- name: Return the releases to AWX
  ansible.builtin.set_stats:
    data:
      sparkedge_rollback: "{{ {inventory_hostname: __spark_vllm_switch.models | map(attribute='release') | list} }}"
