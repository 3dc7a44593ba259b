---
__spark_vllm_units: [sparkedge-engine@.service, sparkedge-supervisor.service, sparkedge-switch.service]

# What the survey found, by host and without the key. A host that did not answer has nothing.
__spark_vllm_peers: >-
  {{ dict(__spark_vllm_survey.results | map(attribute='item') | zip(
       __spark_vllm_survey.results | map('dict2items')
       | map('selectattr', 'key', 'in', ['address', 'addresses', 'models', 'pins', 'rejected', 'key_digest'])
       | map('list') | map('items2dict'))) }}
__spark_vllm_found_key: >-
  {{ __spark_vllm_survey.results | selectattr('key', 'defined') | map(attribute='key') | select | first | default('') }}

__spark_vllm_left_out: >-
  {{ spark_vllm_hosts | difference(ansible_play_hosts_all)
     + spark_vllm_edge_hosts | difference(query('ansible.builtin.inventory_hostnames', ansible_limit | default('all'))) }}
__spark_vllm_callers: "{{ (spark_vllm_edge_hosts + [spark_vllm_probe_host]) | select | unique | list }}"

# Loops go over names, because a failed task prints its whole item above the cause.
__spark_vllm_model: "{{ __spark_vllm_host.models | selectattr('name', 'eq', item) | first }}"

# The hosts of this play that share a model with others, and their links.
__spark_vllm_nodes: "{{ __spark_vllm_entries | map(attribute='nodes') | flatten | intersect(ansible_play_hosts_all) }}"
__spark_vllm_fabrics: >-
  {{ dict(__spark_vllm_nodes | zip(__spark_vllm_nodes | map('extract', hostvars, '__spark_vllm_fabric')
                                   | map('default', none)) | selectattr(1) | rejectattr('1.skipped', 'defined')) }}
