---
# Which of a model's alternatives is the fastest on this Spark? No client is served by one, and the model stays as it is.
#   -e spark_vllm_tune_model=NAME    where there are several
#   --check                          how long it would take, and whether clients would see a gap
- name: Try a model's alternatives
  hosts: "{{ groups['spark'] | default([]) or 'localhost' }}"
  become: true
  gather_facts: false
  vars:
    __sparkedge_if_cut_off: The trials end within 90 s. The Spark then starts the model again by itself, if it had stopped.
  vars_files: [vars/wiring.yml]
  tasks:
    - name: Tune
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: tune
        rolespec_validate: false
