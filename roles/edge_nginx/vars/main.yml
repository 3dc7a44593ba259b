---
__edge_nginx_usage_files:
  csv: "{{ edge_nginx_usage_file }}"
  page: "{{ edge_nginx_usage_file | regex_replace('[.]csv$') }}.html"
__edge_nginx_all: "{{ edge_nginx_hosts + __edge_nginx_former_hosts | default([]) }}"
__edge_nginx_peers: "{{ __edge_nginx_all if __edge_nginx_all | length > 1 else [] }}"
__edge_nginx_answers: "{{ __edge_nginx_asked.results | default([]) | selectattr('keyring', 'defined') | list }}"
