---
- name: Learn the models and their key
  ansible.builtin.import_tasks: learn.yml

- name: Stop if nothing is deployed
  ansible.builtin.fail:
    msg: No Spark serves a model yet. Run site.yml on the Sparks first.
  when: not (spark_vllm_backends or spark_vllm_silent_hosts or ansible_check_mode)
