---
# spark_vllm_models has no default, so that a missing variable can never replace a model:
#
# spark_vllm_models:
#   - name: qwen36                    # what clients send as "model"
#     profile: qwen3.6-35b-a3b-nvfp4  # or repo, revision, image, vllm_args and env, which also override a profile

# Secrets: keep them in Vault or an AWX credential. With no key, one is generated once and kept.
spark_vllm_api_key: ""
spark_vllm_hf_token: ""

# Weights and images. Each stays pinned until its entry changes, or for one run `-e spark_vllm_update=true`.
spark_vllm_update: false
spark_vllm_cache_dir: /srv/huggingface/hub
spark_vllm_hf_endpoint: ""  # a mirror of the Hub
spark_vllm_verify_weights: false  # hash every file again, and repair
spark_vllm_profile_dirs: []  # folders on the controller with your own profiles

# Memory.
spark_vllm_gpu: true
spark_vllm_reserve_gib: ""  # 20 GiB or a quarter of the memory, whichever is less

# Who may reach the engines, beside the host itself and its containers. site.yml fills in the two lists of hosts.
spark_vllm_hosts: "{{ ansible_play_hosts_all }}"  # the Sparks that share one key
spark_vllm_edge_hosts: []
spark_vllm_probe_host: "{{ spark_vllm_edge_hosts | first | default('') }}"  # proves the path after a switch
spark_vllm_allowed_networks: []
spark_vllm_address: ""  # by default, this host's address on the edge's network

# The switch.
spark_vllm_gapless: true  # start the new engine beside the old one where both fit
spark_vllm_drain_seconds: 120
spark_vllm_memory_wait_seconds: 300
spark_vllm_start_seconds: 2400
spark_vllm_gate_seconds: 300  # for each request

# Recovery with no controller. The delay doubles with each failure.
spark_vllm_restart_limit: 3
spark_vllm_restart_delay_seconds: 30
spark_vllm_hang_seconds: 300

# Requests for a stopped model with `on_demand: true`. Past either limit they get 503, and the start goes on.
spark_vllm_wake_seconds: 540
spark_vllm_wake_requests: 64

# The link between the hosts of a model with `nodes`.
spark_vllm_fabric_interface: ""  # by default, the RoCE port that is up
spark_vllm_fabric_addresses: []  # written to netplan, for example [192.168.100.1/24, 192.168.101.1/24]
spark_vllm_allow_tcp: false

# The folder of a Compose project that you set up by hand, to replace its engine and keep its key.
spark_vllm_take_over: ""

# rollback.yml, pause.yml, logs.yml, teardown.yml, plan.yml, bench.yml and tune.yml.
spark_vllm_rollback_model: ""  # by default, all that the last switch changed
spark_vllm_pause_model: ""  # for resume.yml too; by default, all
spark_vllm_pause_message: ""  # what clients are told
spark_vllm_logs_model: ""  # by default, all
spark_vllm_logs_lines: 100
spark_vllm_logs_follow: false
spark_vllm_logs_failed: false
spark_vllm_remove_weights: false
spark_vllm_plan_memory_gib: ""  # plan for an idle host of this size, and contact none
spark_vllm_plan_profiles: false
spark_vllm_bench_models: []  # by default, all
spark_vllm_bench_streams: [1, 4, 16]
spark_vllm_bench_rounds: 3
spark_vllm_bench_prompts: []  # random, code or prose; by default random, and all three for a model that speculates
spark_vllm_bench_prompt_tokens: 1024
spark_vllm_bench_output_tokens: 256
spark_vllm_bench_file: "{{ lookup('ansible.builtin.env', 'PWD') or playbook_dir }}/sparkedge-bench.json"
spark_vllm_tune_model: ""  # by default, the only one
spark_vllm_tune_alternatives: {}  # beside those of its profile
spark_vllm_tune_file: "{{ lookup('ansible.builtin.env', 'PWD') or playbook_dir }}/sparkedge-tune.json"
