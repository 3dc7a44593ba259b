---
- name: Run vllm bench serve
  sparkedge.inference.step:
    name: bench.measure
  register: __sparkedge_result

- name: Save the figures of all hosts  # noqa: run-once[task]
  sparkedge.inference.step:
    name: bench.save
  run_once: true
