---
- name: Find out which clients work with the endpoint
  hosts: edge
  become: true
  gather_facts: false
  tasks:
    - name: Learn the engines and their key
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: discover
      vars:
        spark_vllm_hosts: "{{ groups['spark'] }}"

    - name: Stop if a Spark is missing from the picture
      ansible.builtin.fail:
        msg: "{{ spark_vllm_silent_hosts | join(', ') }} did not answer. Bring it back, or take it out of the inventory."
      when: spark_vllm_silent_hosts | length > 0

    - name: Try the clients
      ansible.builtin.import_role:
        name: sparkedge.inference.edge_nginx
        tasks_from: clients
      vars:
        edge_nginx_backends: "{{ spark_vllm_backends }}"
        edge_nginx_engine_key: "{{ spark_vllm_engine_key }}"
