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
      # With defaults, because Ansible validates a role's arguments even when --tags leaves the role out.
      vars:
        edge_nginx_backends: "{{ spark_vllm_backends | default([]) }}"
        edge_nginx_engine_key: "{{ spark_vllm_engine_key | default('') }}"
        edge_nginx_keep_backends: "{{ spark_vllm_silent_hosts | default([]) | length > 0 }}"

    - name: Fail if a Spark is missing from the picture
      ansible.builtin.fail:
        msg: >-
          {{ spark_vllm_silent_hosts | join(', ') }} did not answer, so the edge keeps the engines that it had. Its other
          settings are applied, client keys included. Bring that host back, or take it out of the inventory.
      when: spark_vllm_silent_hosts | length > 0

    - name: Show the endpoint
      sparkedge.inference.show:
        text: |
          URL:    {{ edge_nginx_summary.url }}
          Models: {{ edge_nginx_summary.models | join(', ') }}
          Key:    {{ edge_nginx_summary.key_location }}
          Try it: {{ edge_nginx_summary.curl }}
      when: not ansible_check_mode

    - name: Return the endpoint to AWX
      ansible.builtin.set_stats:
        data:
          sparkedge_endpoint: "{{ {inventory_hostname: edge_nginx_summary} }}"
