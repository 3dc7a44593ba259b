---
# Removes what the collection made. Weights, certificates and the clients' keys stay, unless:
#   -e spark_vllm_remove_weights=true -e edge_nginx_remove_certificates=true -e edge_nginx_remove_keys=true
- name: Keep other runs out
  hosts: "{{ groups['spark'] | default([]) or 'localhost' }}"
  become: true
  gather_facts: false
  vars_files: [vars/wiring.yml]
  tasks:
    - name: Check the inventory
      sparkedge.inference.step:
        name: settings.check_inventory

    - name: Lock the Sparks
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: lock

- name: Take the endpoint off the edge
  hosts: edge
  become: true
  gather_facts: false
  tasks:
    - name: Tear down
      ansible.builtin.import_role:
        name: sparkedge.inference.edge_nginx
        tasks_from: teardown

- name: Take the engines off the Sparks
  hosts: spark
  become: true
  gather_facts: false
  vars_files: [vars/wiring.yml]
  tasks:
    - name: Tear down
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: teardown

    - name: Let other runs in
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: unlock
        rolespec_validate: false
