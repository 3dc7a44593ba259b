---
- name: Insist on the preflight
  ansible.builtin.fail:
    msg: The preflight finds the key, the ports and the budget that a release needs. Run again without skipping it.
  when: __spark_vllm_budget is not defined

- name: Arm the memory guard
  ansible.builtin.import_role:
    name: sparkedge.inference.spark_guard

- name: Install the switch and the supervisor
  sparkedge.inference.host_files:
    files:
      - path: /opt/sparkedge/bin/sparkedge
        program: sparkedge
        mode: "0755"
      - path: /etc/systemd/system/sparkedge-engine@.service
        content: "{{ lookup('ansible.builtin.file', 'sparkedge-engine@.service', rstrip=false) }}"
      - path: /etc/systemd/system/sparkedge-supervisor.service
        content: "{{ lookup('ansible.builtin.file', 'sparkedge-supervisor.service', rstrip=false) }}"
      - path: /etc/systemd/system/sparkedge-switch.service
        content: "{{ lookup('ansible.builtin.file', 'sparkedge-switch.service', rstrip=false) }}"
    # It is set to start at boot by the first engine that passes its gate.
    units:
      - name: sparkedge-supervisor.service
        running: true

- name: Install nftables
  ansible.builtin.apt:
    name: nftables
    update_cache: true
    policy_rc_d: 101  # its service would flush Docker's rules
  when: not __spark_vllm_host.has_nftables and not ansible_check_mode

- name: Set up the fabric
  ansible.builtin.import_tasks: fabric.yml

- name: Pull each image, and have it check its flags
  sparkedge.inference.vllm_image:
    image: "{{ __spark_vllm_model.image }}"
    update: "{{ __spark_vllm_model.update_image }}"
    vllm_args: "{{ __spark_vllm_model.vllm_args }}"
    env: "{{ __spark_vllm_model.env }}"
    model_config: "{{ __spark_vllm_model.model_config }}"
    gpu: "{{ spark_vllm_gpu }}"
  loop: "{{ __spark_vllm_host.models | map(attribute='name') | list }}"
  register: __spark_vllm_images

- name: Fetch the weights
  ansible.builtin.include_tasks:
    file: weights.yml
    apply:
      tags: [always]
  vars:
    __spark_vllm_downloads: >-
      {{ __spark_vllm_host.models if spark_vllm_verify_weights | bool
         else __spark_vllm_host.models | selectattr('needs_files') | list }}
  when: __spark_vllm_downloads | length > 0

- name: Stage the releases
  sparkedge.inference.spark_release:
    host: "{{ inventory_hostname }}"
    plan: "{{ __spark_vllm_host }}"
    forecasts: "{{ __spark_vllm_budget.models }}"
    images: "{{ __spark_vllm_images.results }}"
    routes: "{{ __spark_vllm_routes.results }}"
    api_key: "{{ __spark_vllm_key }}"
    cache_dir: "{{ spark_vllm_cache_dir }}"
    gpu: "{{ spark_vllm_gpu }}"
    gapless: "{{ spark_vllm_gapless }}"
    fabrics: "{{ __spark_vllm_fabrics }}"
    allow_tcp: "{{ spark_vllm_allow_tcp }}"
    node_models: >-
      {{ dict(__spark_vllm_nodes | zip(__spark_vllm_nodes | map('extract', hostvars, ['__spark_vllm_host', 'models']))) }}
    node_images: >-
      {{ dict(__spark_vllm_nodes | zip(__spark_vllm_nodes | map('extract', hostvars, ['__spark_vllm_images', 'results']))) }}
    settings:
      allowed_networks: "{{ spark_vllm_allowed_networks }}"
      ssh_port: "{{ ansible_port | default('') }}"
      floor_gib: "{{ spark_guard_floor_gib }}"
      drain_seconds: "{{ spark_vllm_drain_seconds }}"
      memory_wait_seconds: "{{ spark_vllm_memory_wait_seconds }}"
      start_seconds: "{{ spark_vllm_start_seconds }}"
      gate_seconds: "{{ spark_vllm_gate_seconds }}"
      hang_seconds: "{{ spark_vllm_hang_seconds }}"
      restart_limit: "{{ spark_vllm_restart_limit }}"
      restart_delay_seconds: "{{ spark_vllm_restart_delay_seconds }}"
  register: __spark_vllm_staged

- name: Say what the switch will do
  ansible.builtin.debug:
    msg: "{{ __spark_vllm_staged.outlook }}"
  when: __spark_vllm_staged.outlook | length > 0
