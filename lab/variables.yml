---
# What is different in the lab, for every inventory. An inventory's own variables win over these.
all:
  vars:
    ansible_user: admin
    ansible_python_interpreter: /usr/bin/python3
    ansible_ssh_args: -F "{{ lab_cache }}/state/ssh_config"
    lab_cache: "{{ lookup('env', 'LAB_CACHE') or lookup('env', 'HOME') ~ '/.cache/sparkedge-lab' }}"

    lab_vllm_image: mirror.lab.internal:5000/vllm:cpu
    lab_llama_cpp_image: mirror.lab.internal:5000/llama.cpp:cpu
    lab_standin_image: mirror.lab.internal:5000/standin:1
    # The same stand-in with another image ID, to upgrade to.
    lab_standin_next_image: mirror.lab.internal:5000/standin:2
    # The stand-in with NGC's entry point and version. It needs a simulated GB10.
    lab_standin_ngc_image: mirror.lab.internal:5000/standin:ngc
    lab_vllm_args:
      dtype: float32  # several times quicker than bfloat16 on a CPU with no instructions for it
      enforce_eager: true
      gpu_memory_utilization: 0.2
      kv_cache_memory_bytes: 536870912
      max_model_len: 2048
    lab_vllm_env:
      OMP_NUM_THREADS: "1"
      VLLM_CPU_OMP_THREADS_BIND: nobind
      VLLM_ENABLE_V1_MULTIPROCESSING: "0"  # no worker process, as on one GPU: it would import vLLM once more

    spark_vllm_gpu: false
    spark_vllm_hf_endpoint: http://mirror.lab.internal:8080
    # Every lab host sees the whole machine's memory, and shares it with the others.
    spark_guard_floor_gib: 1

    edge_nginx_domain: "{{ inventory_hostname }}.lab.test"
    edge_nginx_acme_email: ops@lab.test
    edge_nginx_acme_directory: https://ca.lab.test:14000/dir
