---
edge_nginx_domain: ""
edge_nginx_acme_email: ""
edge_nginx_tls: local
edge_nginx_usage: true
edge_nginx_metrics_dir: /var/tmp/metrics
edge_nginx_clients:
  - name: alice
  - name: batch
    priority: low
  - name: rationed
    tokens_per_day: "{{ team_ration | default(1000000) }}"
  - name: gone
    key: sk-gone-only-for-the-lab
    expires: "2020-01-31"
