---
# Points the edge at what the Sparks serve now. site.yml and rollback.yml end with it.
- name: Publish the endpoint
  hosts: edge
  become: true
  gather_facts: false
  tags: [edge_nginx]
  tasks:
    - name: Learn the engines and their key
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: discover
      vars:
        spark_vllm_hosts: "{{ groups['spark'] }}"

    - name: Serve them
      ansible.builtin.import_role:
        name: sparkedge.inference.edge_nginx
      vars:
        edge_nginx_backends: "{{ spark_vllm_backends }}"
        edge_nginx_engine_key: "{{ spark_vllm_engine_key }}"

    - name: Show the endpoint
      ansible.builtin.debug:
        msg: "{{ edge_nginx_summary }}"

    - name: Return the endpoint to AWX
      ansible.builtin.set_stats:
        data:
          sparkedge_endpoint: "{{ {inventory_hostname: edge_nginx_summary} }}"
