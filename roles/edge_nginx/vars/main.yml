---
__edge_nginx_usage_files:
  csv: "{{ edge_nginx_usage_file }}"
  page: "{{ edge_nginx_usage_file | regex_replace('[.]csv$') }}.html"
