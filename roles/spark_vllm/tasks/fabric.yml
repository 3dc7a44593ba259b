---
- name: Find the fabric, and give it its addresses
  sparkedge.inference.spark_fabric:
    interface: "{{ spark_vllm_fabric_interface or omit }}"
    addresses: "{{ spark_vllm_fabric_addresses }}"
  register: __sparkedge_fabric
  when: __sparkedge_plan.is_in_a_group
