---
# Points the edge at what the Sparks serve now. site.yml and rollback.yml end with it.
- name: Publish the endpoint
  hosts: "{{ groups['edge'] | default([]) or 'spark' }}"
  become: true
  gather_facts: false
  tags: [edge_nginx]
  tasks:
    - name: Learn the engines and their key
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: learn
      vars:
        spark_vllm_hosts: "{{ groups['spark'] | default([]) }}"

    - name: Serve them
      ansible.builtin.import_role:
        name: sparkedge.inference.edge_nginx
        rolespec_validate: false
      vars:
        edge_nginx_hosts: "{{ groups['edge'] }}"
        edge_nginx_backends: "{{ spark_vllm_backends }}"
        edge_nginx_engine_key: "{{ spark_vllm_engine_key }}"
        edge_nginx_keep_backends: "{{ spark_vllm_silent_hosts | length > 0 }}"
      when: "'edge' in group_names"

    - name: Show the endpoint
      vars:
        __sparkedge_silence: >-
          {{ spark_vllm_silent_hosts | join(', ') }} did not answer, so the edge keeps the engines that it had. Its other
          settings are applied, client keys included. Bring that host back, or take it out of the inventory.
      sparkedge.inference.show:
        text: "{{ lookup('sparkedge.inference.fleet', 'endpoint') }}"
        stats:
          sparkedge_endpoint: "{{ {inventory_hostname: edge_nginx_summary} if 'edge' in group_names else {} }}"
        error: "{{ __sparkedge_silence if spark_vllm_silent_hosts and 'edge' in group_names else omit }}"
