---
- name: Read the engines' logs
  sparkedge.inference.spark_logs:
    model: "{{ spark_vllm_logs_model }}"
    lines: "{{ spark_vllm_logs_lines }}"
  register: __spark_vllm_logs

- name: Show them
  sparkedge.inference.show:
    text: "{{ inventory_hostname }}\n{{ __spark_vllm_logs.report }}"
  throttle: 1
