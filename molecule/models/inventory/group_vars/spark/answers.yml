---
# A test sets these to spoilt weights, or to other flags.
answers_chat_weights:
  repo: HuggingFaceTB/SmolLM2-135M-Instruct
answers_chat_changes: {}

answers_chat:
  name: chat
  image: "{{ lab_vllm_image }}"
  vllm_args: "{{ lab_vllm_args | combine(answers_chat_args) }}"
  env: "{{ lab_vllm_env }}"
  chat_template: "{{ lookup('file', inventory_dir ~ '/../files/tools.jinja') }}"
  gate:
    questions:
      - {ask: "What is the capital of Italy?", answer: Rome}
answers_chat_args:
  gpu_memory_utilization: 0.15
  max_model_len: 512
  enable_auto_tool_choice: true
  tool_call_parser: hermes

answers: ["{{ answers_chat | combine(answers_chat_weights, answers_chat_changes, recursive=true) }}"]
