---
agents_args:
  max_model_len: 32768  # the field report's
  hf_overrides: {max_position_embeddings: 32768}  # The model was trained on 8,192.
  kv_cache_memory_bytes: 1610612736
  override_generation_config: {temperature: 0, max_new_tokens: 64}
  enable_auto_tool_choice: true
  tool_call_parser: hermes

spark_vllm_models:
  - name: real
    repo: HuggingFaceTB/SmolLM2-135M-Instruct
    image: "{{ lab_vllm_image }}"
    chat_template: "{{ lookup('ansible.builtin.file', inventory_dir ~ '/../files/strict.jinja') }}"
    vllm_args: "{{ lab_vllm_args | combine(agents_args) }}"
    env: "{{ lab_vllm_env }}"
    gate: {waive: [tool_call]}  # The template hides the tools from it.
  - name: standin
    repo: HuggingFaceTB/SmolLM2-135M-Instruct
    image: "{{ lab_standin_image }}"
    vllm_args: "{{ lab_vllm_args | combine(agents_args) }}"
