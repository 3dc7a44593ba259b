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
  chat_template: "{{ lookup('file', inventory_dir ~ '/../tools.jinja') }}"
  gate:
    questions:
      - {ask: "What is the capital of Italy?", answer: Rome}
answers_chat_args:
  gpu_memory_utilization: 0.15
  max_model_len: 512
  enable_auto_tool_choice: true
  tool_call_parser: hermes

spark_vllm_models:
  - "{{ answers_chat | combine(answers_chat_weights, answers_chat_changes, recursive=true) }}"
  - name: base
    repo: distilbert/distilgpt2
    image: "{{ lab_vllm_image }}"
    vllm_args: "{{ lab_vllm_args | combine({'gpu_memory_utilization': 0.1, 'max_model_len': 512}) }}"
    env: "{{ lab_vllm_env }}"
    # GPT-2 has none of its own.
    chat_template: !unsafe "{% for message in messages %}{{ message.content }} {% endfor %}The answer is"
  - name: embedder
    task: embed
    repo: sentence-transformers/all-MiniLM-L6-v2
    image: "{{ lab_vllm_image }}"
    vllm_args: "{{ lab_vllm_args | combine({'gpu_memory_utilization': 0.1, 'max_model_len': 256}) }}"
    env: "{{ lab_vllm_env }}"

# So that an idle engine is checked while the tests run.
spark_vllm_hang_seconds: 45
