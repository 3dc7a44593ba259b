---
- name: Find the fabric, and give it its addresses
  sparkedge.inference.spark_fabric:
    interface: "{{ spark_vllm_fabric_interface or omit }}"
    addresses: "{{ spark_vllm_fabric_addresses }}"
  register: __spark_vllm_fabric
  when: inventory_hostname in __spark_vllm_nodes
