---
# What configure.yml creates in AWX. docs/monitoring.md explains it.

sparkedge_awx_project: sparkedge

# AWX injects every field of a credential as an extra variable, a blank one too, and that would override the
# inventory. So each secret has a type of its own with one required field: attach those that you use.
sparkedge_awx_credential_types:
  - name: sparkedge Hugging Face token
    inputs:
      fields:
        - id: token
          label: Token
          type: string
          secret: true
          help_text: A read token, for gated and private repositories.
      required: [token]
    injectors:
      extra_vars:
        spark_vllm_hf_token: !unsafe "{{ token }}"

  - name: sparkedge engine key
    inputs:
      fields:
        - id: key
          label: Key
          type: string
          secret: true
          help_text: The key between the edge and the engines. Changing it restarts them.
      required: [key]
    injectors:
      extra_vars:
        spark_vllm_api_key: !unsafe "{{ key }}"

  - name: sparkedge client keys
    inputs:
      fields:
        - id: clients
          label: Clients
          type: string
          secret: true
          multiline: true
          help_text: 'JSON, such as [{"name": "alice", "key": "sk-...", "requests_per_minute": 60}].'
      required: [clients]
    injectors:
      extra_vars:
        edge_nginx_clients: !unsafe "{{ clients }}"

# Answers are extra variables too. So no question has a default, and text has a minimum length: a question that is
# left blank sets nothing, and the inventory's value holds. Only teardown insists on answers.
sparkedge_awx_job_templates:
  - name: sparkedge plan
    description: Forecast each Spark's memory. Changes nothing.
    playbook: playbooks/plan.yml
    survey:
      - &models
        variable: spark_vllm_models
        question_name: Models
        question_description: 'For this job only, all of them, as JSON: [{"name": "qwen36", "profile": "qwen3.6-35b-a3b-nvfp4"}]'
        type: textarea
        min: 1
        max: 65536
        required: false
      - variable: spark_vllm_plan_profiles
        question_name: List every profile instead of the models?
        <<: &yes_or_no
          type: multiplechoice
          choices: ["no", "yes"]
          required: false
      - variable: spark_vllm_plan_memory_gib
        question_name: Memory in GiB
        question_description: Plan for an idle host of this size, and contact none.
        <<: &text
          type: text
          min: 1
          max: 1024
          required: false

  - name: sparkedge deploy
    description: Deploy or change the endpoint. If a new engine does not answer, the last good one comes back.
    playbook: site.yml
    survey: &deploy_survey
      - *models
      - variable: spark_vllm_update
        question_name: Move to the newest weights and images?
        <<: *yes_or_no
      - variable: spark_vllm_verify_weights
        question_name: Hash the weights again, and repair them?
        <<: *yes_or_no

  - name: sparkedge status
    description: Ask every model for an answer. Fails unless every host serves.
    playbook: playbooks/status.yml
    survey: []

  - name: sparkedge keys
    description: Apply the client keys, and say who was added, changed or revoked. Touches no engine.
    playbook: playbooks/keys.yml
    survey: []

  - name: sparkedge usage
    description: Print the tokens that each client has used. Changes nothing on the hosts.
    playbook: playbooks/usage.yml
    survey:
      - variable: edge_nginx_usage_from
        question_name: First day
        question_description: Such as 2027-01-01. By default the period has 30 days.
        <<: *text
      - variable: edge_nginx_usage_to
        question_name: Last day
        question_description: By default, today.
        <<: *text

  - name: sparkedge logs
    description: Print the end of each model's engine log. Changes nothing.
    playbook: playbooks/logs.yml
    survey:
      - variable: spark_vllm_logs_model
        question_name: Model
        question_description: By default, all.
        <<: *text
      - variable: spark_vllm_logs_lines
        question_name: Lines
        question_description: By default, 100.
        type: integer
        min: 1
        max: 100000
        required: false

  - name: sparkedge report
    description: Collect versions, hardware, incidents and logs for a bug report, with no key, name or address.
    playbook: playbooks/report.yml
    survey: []

  - name: sparkedge rollback
    description: Return to the last good deployment.
    playbook: playbooks/rollback.yml
    survey:
      - variable: spark_vllm_rollback_model
        question_name: Model
        question_description: By default, all that the last switch changed.
        <<: *text

  - name: sparkedge pause
    description: Stop the engines, and keep them stopped until the job that resumes them.
    playbook: playbooks/pause.yml
    survey:
      - &pause_model
        variable: spark_vllm_pause_model
        question_name: Model
        question_description: By default, all.
        <<: *text
      - variable: spark_vllm_pause_message
        question_name: What clients are told
        <<: *text

  - name: sparkedge resume
    description: Start the paused engines, if their memory is free again.
    playbook: playbooks/resume.yml
    survey:
      - *pause_model

  - name: sparkedge benchmark
    description: Measure the deployed models with vLLM's own benchmark. This loads them for minutes.
    playbook: playbooks/bench.yml
    survey:
      - variable: spark_vllm_bench_models
        question_name: Models
        question_description: Names between commas. By default, all.
        <<: *text
      - variable: spark_vllm_bench_streams
        question_name: Streams at once
        question_description: Numbers between commas. By default 1, 4, 16.
        <<: *text
      - variable: spark_vllm_bench_prompts
        question_name: Kinds of prompt
        question_description: Any of random, code, prose. By default random, and all three for a model that speculates.
        <<: *text
      - variable: spark_vllm_bench_prompt_tokens
        question_name: Tokens in a random prompt
        <<: &tokens
          type: integer
          min: 1
          max: 1048576
          required: false
      - variable: spark_vllm_bench_output_tokens
        question_name: Tokens in an answer
        <<: *tokens

  - name: sparkedge tune
    description: Find the fastest of a model's alternatives. The model stops meanwhile, unless two engines fit.
    playbook: playbooks/tune.yml
    survey:
      - variable: spark_vllm_tune_model
        question_name: Model
        question_description: By default, the only one.
        <<: *text
      - variable: spark_vllm_tune_alternatives
        question_name: Alternatives
        question_description: Beside those of its profile, as YAML or JSON.
        type: textarea
        min: 1
        max: 65536
        required: false

  - name: sparkedge teardown
    description: Take the endpoint down, and remove what the collection made.
    playbook: playbooks/teardown.yml
    survey:
      - variable: spark_vllm_remove_weights
        question_name: Also delete the weights?
        <<: &answer_needed
          type: multiplechoice
          choices: ["no", "yes"]
          required: true
      - variable: edge_nginx_remove_certificates
        question_name: Also delete the certificate?
        <<: *answer_needed

sparkedge_awx_workflow:
  name: sparkedge plan, approve and deploy
  description: Forecast the memory, wait for a person, then deploy. Both jobs get the survey's answers.
  survey: *deploy_survey
  # Last step first, since a node can only lead to one that exists.
  nodes:
    - identifier: deploy
      job_template: sparkedge deploy
    - identifier: approve
      approval:
        name: Deploy this plan?
        description: Read the plan job's output first. It says whether the models fit in memory.
        timeout: 86400
      then: [deploy]
    - identifier: plan
      job_template: sparkedge plan
      then: [approve]

sparkedge_awx_schedules:
  - name: sparkedge hourly status
    job_template: sparkedge status
    rrule: DTSTART:20250101T000000Z RRULE:FREQ=HOURLY;INTERVAL=1
