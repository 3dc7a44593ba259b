---
# The name that clients use. It is required unless edge_nginx_tls is local.
edge_nginx_domain: ""
# More names for the same site and certificate.
edge_nginx_extra_domains: []

# The models to serve; the first is the default. site.yml fills in both from the Sparks.
#   - {name: qwen36, served_names: [default], task: generate, servers: ["192.168.0.50:8000"]}
edge_nginx_backends: []
edge_nginx_engine_key: ""
# Keep the two that the edge has now, and ask no model. site.yml sets this while a Spark does not answer.
edge_nginx_keep_backends: false
# Send plain HTTP to an engine at a public address. The edge otherwise refuses one.
edge_nginx_allow_public_engines: false

# Named keys. A name that leaves the list is revoked, and `default` is the endpoint's first key.
# While this is not set, the edge keeps the clients that it has.
#   - {name: alice, key: "{{ vault_alice }}", requests_per_minute: 60, max_streams: 4, models: [qwen36]}
#   - {name: bob, expires: 2027-01-31, tokens_per_day: 2000000, priority: low}    # with no key, one is made and kept
edge_nginx_clients:
# Make new keys on an edge that has none, although an edge that may have the old ones cannot be asked.
edge_nginx_start_afresh: false
# The edges that serve the same clients, and so must make the same keys.
edge_nginx_hosts: "{{ ansible_play_hosts_all }}"

# acme: a public certificate. local: an authority of the edge's own, for a LAN or VPN.
# proxy: plain HTTP on loopback, behind a tunnel on the same host.
edge_nginx_tls: acme
# The ID of the edge's own authority, to replace it with a new one that every client must trust anew.
edge_nginx_replace_authority: ""

# The certificate comes from an ACME directory: production or staging (Let's Encrypt), or a URL.
# Asking for one accepts that issuer's terms of service.
edge_nginx_acme_email: ""
edge_nginx_acme_directory: production
# The authority of a private directory's own HTTPS, as PEM text or a path on the edge.
edge_nginx_acme_ca_bundle: ""
# DNS-01 in place of HTTP-01: a certbot plugin such as cloudflare, and the text of its credentials file.
edge_nginx_dns_plugin: ""
edge_nginx_dns_credentials: ""
# More lines in the format of certbot's cli.ini, such as eab-kid. They apply at the next issuance.
edge_nginx_certbot_config: ""
# Your own certificate in place of ACME: the chain and its key, each as PEM text or a path on the edge.
edge_nginx_certificate: ""
edge_nginx_certificate_key: ""

# The addresses that serve the API; none means all. An HTTP port of 0 turns off the redirect and HTTP-01.
edge_nginx_listen_addresses: []
edge_nginx_http_port: 80
edge_nginx_https_port: 443
# Addresses and networks whose X-Forwarded-For is believed.
edge_nginx_trusted_proxies: []

# Paths to forward beside the inference routes, such as /tokenize. A * stands for one segment.
edge_nginx_extra_routes: []
# Origins whose pages may call the API, such as https://chat.example.com, or "*".
edge_nginx_cors_origins: []
edge_nginx_max_body_mb: 64
# How long an engine may stay silent within one request.
edge_nginx_timeout_seconds: 3600
# Raise worker_connections in nginx.conf, for all sites, to at least this. A stream takes two. 0 leaves it alone,
# but for an nginx that is as its package left it and serves no other site, which gets 8192.
edge_nginx_worker_connections: 0
# Your own nginx directives, for the API's server block and for the http block around it.
edge_nginx_server_directives: ""
edge_nginx_http_directives: ""
# Keep each client on one replica, which has its prompts in the prefix cache.
edge_nginx_replica_affinity: false

# Collect each client's token counts from the engines.
edge_nginx_usage: true
# The team's page at /. It shows nothing without a key.
edge_nginx_page: true
# The folder of node_exporter's textfile collector, for the certificate's expiry and the day's tokens.
edge_nginx_metrics_dir: ""

# Disable a link in sites-enabled whose file also defines our upstream. The file is kept.
edge_nginx_disable_stale_links: false
# Replace a hand-made site for the same name, and keep its certificate.
edge_nginx_take_over: false

# For keys.yml: the clients to write a hand-over sheet for, and the folder on the controller.
edge_nginx_handover: []
edge_nginx_handover_dir: "{{ lookup('ansible.builtin.env', 'PWD') or playbook_dir }}/sparkedge-private"

# For backup.yml and restore.yml: the file on the controller. A name with no folder lies in ./sparkedge-private.
edge_nginx_backup_file: sparkedge-backup.json

# For usage.yml: the first and last day, by default the last 30, and the CSV file. The chart goes beside it.
edge_nginx_usage_from: ""
edge_nginx_usage_to: ""
edge_nginx_usage_file: "{{ lookup('ansible.builtin.env', 'PWD') or playbook_dir }}/sparkedge-usage.csv"

# For teardown: also delete certbot's certificate and the edge's own authority.
edge_nginx_remove_certificates: false
# For teardown: also delete the clients' keys, and the record of the revoked ones.
edge_nginx_remove_keys: false
