---
- name: Read the engines' logs
  sparkedge.inference.step:
    name: upkeep.read_logs
  register: __sparkedge_result

- name: Show the logs
  sparkedge.inference.step:
    name: upkeep.show_logs
  throttle: 1

- name: Follow the logs, until Ctrl-C
  sparkedge.inference.step:
    name: upkeep.follow_logs
  when: spark_vllm_logs_follow | bool
