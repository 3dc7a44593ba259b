---
spark_vllm_hosts: "{{ groups['spark'] | default([]) }}"
spark_vllm_edge_hosts: "{{ groups['edge'] | default([]) }}"
__spark_vllm_in_limit: "{{ query('ansible.builtin.inventory_hostnames', ansible_limit | default('all')) }}"
__edge_nginx_disabled_models: "{{ lookup('sparkedge.inference.fleet', 'disabled_models') }}"
__edge_nginx_former_hosts: "{{ lookup('sparkedge.inference.fleet', 'former_edges') }}"
__edge_nginx_has_served: "{{ lookup('sparkedge.inference.fleet', 'has_had_an_edge') }}"
__edge_nginx_makes_first_key: "{{ lookup('sparkedge.inference.fleet', 'makes_first_key') }}"
