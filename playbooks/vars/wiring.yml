---
spark_vllm_hosts: "{{ groups['spark'] | default([]) }}"
spark_vllm_edge_hosts: "{{ groups['edge'] | default([]) }}"
edge_nginx_hosts: "{{ groups['edge'] | default([]) }}"
__sparkedge_uses_groups: true
