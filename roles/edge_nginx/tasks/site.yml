---
- name: "{{ __edge_nginx_step }}"
  sparkedge.inference.edge_site:
    settings:
      domain: "{{ edge_nginx_domain | default('') }}"
      extra_domains: "{{ edge_nginx_extra_domains }}"
      backends: "{{ edge_nginx_backends }}"
      keep_backends: "{{ edge_nginx_keep_backends }}"
      acme_email: "{{ edge_nginx_acme_email }}"
      acme_directory: "{{ edge_nginx_acme_directory }}"
      acme_ca_bundle: "{{ edge_nginx_acme_ca_bundle }}"
      dns_plugin: "{{ edge_nginx_dns_plugin }}"
      certificate: "{{ edge_nginx_certificate }}"
      listen_addresses: "{{ edge_nginx_listen_addresses }}"
      http_port: "{{ edge_nginx_http_port }}"
      https_port: "{{ edge_nginx_https_port }}"
      extra_routes: "{{ edge_nginx_extra_routes }}"
      cors_origins: "{{ edge_nginx_cors_origins }}"
      max_body_mb: "{{ edge_nginx_max_body_mb }}"
      timeout_seconds: "{{ edge_nginx_timeout_seconds }}"
      worker_connections: "{{ edge_nginx_worker_connections }}"
      disable_stale_links: "{{ edge_nginx_disable_stale_links }}"
      take_over: "{{ edge_nginx_take_over }}"
    secrets:
      engine_key: "{{ edge_nginx_engine_key }}"
      clients: "{{ edge_nginx_clients }}"
      dns_credentials: "{{ edge_nginx_dns_credentials }}"
      certbot_config: "{{ edge_nginx_certbot_config }}"
      certificate_key: "{{ edge_nginx_certificate_key }}"
    router: "{{ lookup('ansible.builtin.file', role_path ~ '/files/router.js') }}"
  register: __edge_nginx_site
  changed_when: __edge_nginx_site is changed and not __edge_nginx_only_checks | default(false)
