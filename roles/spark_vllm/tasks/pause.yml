---
- name: Keep other runs out
  ansible.builtin.import_tasks: lock.yml

- name: Have the supervisor drain and stop the engines
  sparkedge.inference.spark_pause:
    state: paused
    model: "{{ lookup('sparkedge.inference.fleet', 'chosen_model') }}"
    notice: "{{ spark_vllm_pause_message }}"
  register: __spark_vllm_paused

- name: Survey the Sparks again
  ansible.builtin.import_tasks: survey.yml
