---
# Each model's last start-up and every memory incident on record, as SVG files. Changes nothing on the Sparks.
- name: Fetch pictures of the Sparks' memory
  hosts: "{{ groups['spark'] | default([]) or 'localhost' }}"
  become: true
  gather_facts: false
  tasks:
    - name: Check the inventory
      sparkedge.inference.step:
        name: settings.check_inventory

    - name: Draw and fetch
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_guard
        tasks_from: pictures
