---
- name: Arm the guard alone
  hosts: spark
  become: true
  gather_facts: false
  roles:
    - sparkedge.inference.spark_guard
