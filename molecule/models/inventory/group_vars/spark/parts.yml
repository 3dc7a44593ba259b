---
models_draft: HuggingFaceTB/SmolLM2-135M-Instruct
models_chat_args: "{{ lab_vllm_args | combine({'gpu_memory_utilization': 0.1, 'max_model_len': 1024}) }}"

# No entry names its task, and the last three do not name their size.
parts: "{{ models_all[:2] if inventory_hostname == 'spark5' else models_all[2:] }}"
models_all:
  - name: drafted
    repo: HuggingFaceTB/SmolLM2-360M-Instruct
    image: "{{ lab_vllm_image }}"
    vllm_args: "{{ models_chat_args | combine({'speculative_config': models_speculation}) }}"
    env: "{{ lab_vllm_env }}"
  - name: plain
    repo: HuggingFaceTB/SmolLM2-135M-Instruct
    image: "{{ lab_vllm_image }}"
    adapters: [{name: tuned, repo: lab/smollm2-lora}]
    extra_files: [{src: "{{ inventory_dir }}/../files/own.jinja"}]
    vllm_args: "{{ models_chat_args | combine({'tokenizer': 'lab/smollm2-tokenizer', 'chat_template': 'own.jinja'}) }}"
    env: "{{ models_lora_env }}"
  - name: ranker
    repo: cross-encoder/ms-marco-MiniLM-L6-v2
    image: "{{ lab_vllm_image }}"
    vllm_args: {dtype: float32, enforce_eager: true}
    env: "{{ lab_vllm_env }}"
  - name: embedder
    repo: sentence-transformers/all-MiniLM-L6-v2
    image: "{{ lab_vllm_image }}"
    vllm_args: {dtype: float32, enforce_eager: true}
    env: "{{ lab_vllm_env }}"
  - name: whisper
    recipe: "{{ models_recipe }}"
    trust_mods: true
    image: "{{ lab_vllm_image }}"
    env: "{{ lab_vllm_env }}"

models_speculation: {method: draft_model, model: "{{ models_draft }}", num_speculative_tokens: 3}
# The lab's image has no compiler.
models_lora_env: "{{ lab_vllm_env | combine({'TORCHDYNAMO_DISABLE': '1'}) }}"
