---
argument_specs:
  main:
    short_description: Serve models with vLLM on a DGX Spark
    description:
      - Runs C(preflight), C(prepare) and C(switch) in turn.
    author: [sparkedge.inference maintainers (@sparkedge)]
    options: &options
      spark_vllm_models:
        description: >-
          The models to serve, as a list or its JSON text. An entry has C(name), and C(profile), C(recipe) or
          C(command), or else C(repo) (or C(path)) and C(image). It may have C(engine), C(engine_args), C(memory_gib), C(service),
          C(trust_mods), C(mounts), C(security_options),
          C(revision), C(vllm_args), C(env), C(concurrency), C(accept_risk), C(gate), C(adapters),
          C(on_demand), C(idle_minutes), C(enabled),
          C(aliases), C(task), C(port), C(nodes), C(chat_template), C(extra_files), C(draft_config) and C(draft_gib).
        type: raw
        required: true
      spark_vllm_api_key:
        description: >-
          The engines' key, one for all Sparks. If empty, the key that the hosts have is kept, or one is generated.
        type: raw
        no_log: true
      spark_vllm_hf_token:
        description: A read token for the Hugging Face Hub. Only gated and private repositories need one.
        type: raw
        no_log: true
      spark_vllm_update:
        description: Move to the newest commit of each revision, and pull each image tag again.
        type: bool
        default: false
      spark_vllm_cache_dir: &cache_dir
        description: The Hugging Face cache that holds the weights, as an absolute path.
        type: str
        default: "/srv/huggingface/hub"
      spark_vllm_hf_endpoint:
        description: The URL of a mirror of the Hub.
        type: str
        default: ""
      spark_vllm_verify_weights:
        description: Hash every file of the weights again, and repair what differs.
        type: bool
        default: false
      spark_vllm_profile_dirs:
        description: A list of folders on the controller with more profiles.
        type: raw
        default: []
      spark_vllm_gpu:
        description: Whether engines get the GPU. With V(false) they need a CPU image.
        type: bool
        default: true
      spark_vllm_reserve_gib:
        description: Memory that the models must leave to the host. By default 20 GiB or a quarter, whichever is less.
        type: raw
        default: ""
      spark_vllm_hosts: &hosts
        description: >-
          The inventory names of the Sparks that share one key, in the order in which they switch. The playbooks set
          it to the group C(spark); by default the play.
        type: list
        elements: str
      spark_vllm_edge_hosts:
        description: >-
          The inventory names of the hosts that may reach the engines. The playbooks set it to the group C(edge).
        type: list
        elements: str
        default: []
      spark_vllm_probe_host:
        description: >-
          The inventory name of the host that proves the path, and may reach the engines. By default the first edge,
          or else the Spark itself.
        type: str
      spark_vllm_allowed_networks:
        description: A list of more addresses or networks that may reach the engines directly.
        type: raw
        default: []
      spark_vllm_address:
        description: >-
          The IPv4 address or name by which the edge reaches this host. By default its address on the edge's network.
        type: str
        default: ""
      spark_vllm_gapless:
        description: >-
          Start a new engine beside the old one where both fit. The model then alternates between its two ports.
        type: bool
        default: true
      spark_vllm_drain_seconds:
        description: How long running requests get to finish before an engine stops.
        type: raw
        default: 120
      spark_vllm_memory_wait_seconds:
        description: How long a start waits for memory, Docker and the GPU.
        type: raw
        default: 300
      spark_vllm_start_seconds:
        description: How long an engine may take to load.
        type: raw
        default: 2400
      spark_vllm_gate_seconds:
        description: How long each request of the gate may take.
        type: raw
        default: 300
      spark_vllm_restart_limit:
        description: >-
          How often the host restarts a failed engine before it stays down. Ten minutes of service clear the count.
        type: raw
        default: 3
      spark_vllm_restart_delay_seconds:
        description: The pause before the first restart. It doubles with each failure.
        type: raw
        default: 30
      spark_vllm_hang_seconds:
        description: How long an engine may generate nothing, though asked to, before it is restarted.
        type: raw
        default: 300
      spark_vllm_fabric_interface:
        description: The interface between the hosts of a model with C(nodes). By default the RoCE port that is up.
        type: str
        default: ""
      spark_vllm_fabric_addresses:
        description: >-
          A list of addresses with prefix lengths to write to netplan, one for each of the port's interfaces.
        type: raw
        default: []
      spark_vllm_allow_tcp:
        description: Let a model span hosts that have no RoCE between them.
        type: bool
        default: false
      spark_vllm_take_over:
        description: The folder of a hand-made Compose project. Its engine makes way for ours, which keeps its key.
        type: str
        default: ""
      spark_vllm_wake_seconds:
        description: How long a request waits for a model with C(on_demand) to start, before it gets 503.
        type: raw
        default: 540
      spark_vllm_wake_requests:
        description: How many requests may wait for such models on one Spark.
        type: raw
        default: 64
      spark_vllm_rollback_model: &rollback_model
        description: In a rollback, the one model to roll back. By default, all that the last change touched.
        type: str
        default: ""

  preflight:
    short_description: Refuse a deployment that cannot work
    description:
      - Checks the host, the key and the memory budget. It changes nothing, but locks the Sparks against other runs.
      - Gives each of O(spark_vllm_edge_hosts) the fact C(spark_vllm_planned_backends), for the edge's own preflight.
    options: *options

  prepare:
    short_description: Fetch and stage while the old engines serve
    description:
      - Follows C(preflight) in the same run, with the same variables.
    options: {}

  switch:
    short_description: Switch to the staged releases and prove the path
    description:
      - Follows C(prepare) in the same run. With C(serial=1) it is a rolling update.
      - Leave C(any_errors_fatal) off in that play, or Ansible goes on to the next host after one became unreachable.
    options: {}

  unlock:
    short_description: Free the Sparks for the next run
    description:
      - Follows C(switch). Without it, a run from another controller waits for up to 90 s.
    options: {}

  discover:
    short_description: Learn what the Sparks serve
    description:
      - Runs on any host, and sets the facts C(spark_vllm_backends) and C(spark_vllm_engine_key).
      - The fact C(spark_vllm_silent_hosts) lists the Sparks that did not answer, whose models are missing from the first.
    options:
      spark_vllm_hosts: *hosts

  status:
    short_description: Examine a Spark
    description:
      - Sets the fact C(spark_vllm_status), with C(serving), C(lines) and C(models).
    options: {}

  rollback:
    short_description: Return to the previous deployment
    description:
      - Takes the same steps as C(main), and reads its variables too.
      - The release that is left is skipped by later runs until its entry changes.
    options:
      spark_vllm_rollback_model: *rollback_model

  pause:
    short_description: Stop the engines until they are resumed
    description:
      - Records the pause. The Spark then drains and stops the engines, for which C(settle) waits.
    options:
      spark_vllm_pause_model: &pause_model
        description: The one model to pause or resume. By default, all.
        type: str
        default: ""
      spark_vllm_pause_message:
        description: What clients are told, with status 503.
        type: str
        default: ""

  resume:
    short_description: Start the paused engines again
    description:
      - Checks that their memory is free, and waits until they serve.
    options:
      spark_vllm_pause_model: *pause_model

  logs:
    short_description: Show the engines' logs
    description:
      - The engine key is masked.
    options:
      spark_vllm_logs_model:
        description: The model whose log to show. By default, all.
        type: str
        default: ""
      spark_vllm_logs_lines:
        description: How many of the last lines to show.
        type: raw
        default: 100
      spark_vllm_logs_follow:
        description: Go on showing new lines, until Ctrl-C.
        type: bool
        default: false
      spark_vllm_logs_failed:
        description: Show the log of the model's last engine that failed.
        type: bool
        default: false

  prune:
    short_description: Remove unused weights, images and caches
    description:
      - Only what the collection fetched is removed.
    options:
      spark_vllm_cache_dir: *cache_dir

  teardown:
    short_description: Remove the engines, the guard and their files
    description:
      - The weights stay unless asked.
    options:
      spark_vllm_cache_dir: *cache_dir
      spark_vllm_remove_weights:
        description: Also remove the weights that the collection fetched.
        type: bool
        default: false

  plan:
    short_description: Forecast the memory
    description:
      - Needs no weights and no Spark. It also reads the variables of C(main) for weights and memory.
    options:
      spark_vllm_plan_memory_gib:
        description: >-
          Plan for an idle host with this much memory, and contact none. A host under C(.invalid) has 121.7.
        type: raw
        default: ""
      spark_vllm_plan_profiles:
        description: List every profile with its verdict, in place of C(spark_vllm_models).
        type: bool
        default: false

  bench:
    short_description: Measure the deployed models with vLLM's own benchmark
    description:
      - Writes one file that holds no secret.
    options:
      spark_vllm_bench_models:
        description: A list of the models to measure. By default all.
        type: raw
        default: []
      spark_vllm_bench_streams:
        description: A list of the numbers of streams at once.
        type: raw
        default: [1, 4, 16]
      spark_vllm_bench_rounds:
        description: Requests for each stream.
        type: raw
        default: 3
      spark_vllm_bench_prompts:
        description: >-
          A list of the kinds of prompt for a chat model, from V(random), V(code) and V(prose). By default V(random),
          and all three for a model that speculates.
        type: raw
        default: []
      spark_vllm_bench_prompt_tokens:
        description: Each random prompt's length.
        type: raw
        default: 1024
      spark_vllm_bench_output_tokens:
        description: Each answer's length.
        type: raw
        default: 256
      spark_vllm_bench_file:
        description: >-
          The file on the controller for the results. By default C(sparkedge-bench.json) in the working folder.
        type: str

  tune:
    short_description: Find the fastest of a model's alternatives that passes the gate
    description:
      - No client is served by an alternative, and the deployment stays as it is.
      - The loads follow C(spark_vllm_bench_rounds) and C(spark_vllm_bench_output_tokens).
    options:
      spark_vllm_tune_model:
        description: The model's name. By default the only model.
        type: str
        default: ""
      spark_vllm_tune_alternatives:
        description: >-
          Names, each with the keys to lay over the model's entry. They add to those of its profile, and one that is
          null takes the profile's away.
        type: raw
        default: {}
      spark_vllm_tune_file:
        description: >-
          The file on the controller for the results. By default C(sparkedge-tune.json) in the working folder.
        type: str
