---
argument_specs:
  main:
    short_description: Serve vLLM engines at a public name through nginx, with TLS, keys and limits
    description:
      - Makes the checks of C(preflight), installs what is missing, gets a certificate and configures nginx.
      - Ends with a request to every model through the public name, and sets the fact C(edge_nginx_summary).
    author: [sparkedge.inference maintainers (@sparkedge)]
    options: &options
      edge_nginx_domain:
        description: >-
          The name that clients use. Capitals, a scheme and a trailing slash are dropped. Required unless
          O(edge_nginx_tls) is V(local), where it may be an IP address, and is by default the host's address and
          its C(.local) name.
        type: str
        default: ""
      edge_nginx_extra_domains:
        description: A list of more names for the same site and certificate.
        type: raw
        default: []
      edge_nginx_backends:
        description: >-
          A list of the models to serve, the first being the default. Each has C(name) and C(servers) (C(host:port) of
          every replica), and may have C(served_names), C(adapters) (the names of its LoRA adapters) and C(task)
          (V(generate), V(embed), V(rerank) or V(transcribe)).
        type: raw
        default: []
      edge_nginx_engine_key:
        description: The key that the edge presents to the engines.
        type: raw
        no_log: true
      edge_nginx_keep_backends:
        description: >-
          Keep the back ends and the engine key that the edge has now, if any, and send no request to a model. All other
          settings apply, so a client's key can be revoked while an engine is down.
        type: bool
        default: false
      edge_nginx_allow_public_engines:
        description: Send plain HTTP to an engine at a public address. The edge otherwise refuses one.
        type: bool
        default: false
      edge_nginx_clients: &clients
        description: >-
          A list of named keys, or its JSON text. Each has a C(name), and may have C(key), C(models), C(expires),
          C(priority), C(requests_per_minute), C(max_streams) and C(tokens_per_day). An entry with no C(key) has one
          made. The name V(default) stands for the endpoint's first key, and an empty list for that name alone. A name that
          leaves the list is revoked. While the variable is not set, the edge keeps the clients that it has. Secret.
        # Not no_log, with which Ansible's check of the role fails on a date. That check never prints a raw value.
        type: raw
      edge_nginx_hosts: &hosts
        description: The edges that serve the same clients, and so must make the same keys. By default, the play's hosts.
        type: list
        elements: str
      edge_nginx_start_afresh:
        description: Make new keys on an edge that has none, although an edge that may have the old ones cannot be asked.
        type: bool
        default: false
      edge_nginx_tls:
        description: >-
          V(acme) for a public or a supplied certificate, V(local) for an authority of the edge's own, or V(proxy) for
          plain HTTP on loopback behind a tunnel.
        type: str
        default: acme
      edge_nginx_replace_authority:
        description: >-
          The ID of the edge's own authority, to replace it with a new one that every client must trust anew.
          C(status.yml) and the errors give the ID. Once that authority is gone, the setting does nothing.
        type: str
        default: ""
      edge_nginx_acme_email:
        description: The address for the ACME account, if it is to have one.
        type: str
        default: ""
      edge_nginx_acme_directory:
        description: V(production) or V(staging) for Let's Encrypt, or the URL of any ACME directory.
        type: str
        default: production
      edge_nginx_acme_ca_bundle:
        description: The authority of a private directory's own HTTPS, as PEM text or a path on the edge.
        type: str
        default: ""
      edge_nginx_dns_plugin:
        description: A certbot DNS plugin, such as V(cloudflare) or V(rfc2136). Selects DNS-01.
        type: str
        default: ""
      edge_nginx_dns_credentials:
        description: The text of the DNS plugin's credentials file.
        type: str
        no_log: true
      edge_nginx_certbot_config:
        description: More lines in the format of certbot's C(cli.ini). They apply at the next issuance.
        type: str
        no_log: true
      edge_nginx_certificate:
        description: A certificate with its chain, as PEM text or a path on the edge. Turns ACME off.
        type: str
        default: ""
      edge_nginx_certificate_key:
        description: The key of that certificate, as PEM text or a path on the edge.
        type: str
        no_log: true
      edge_nginx_listen_addresses:
        description: A list of the host's IP addresses that serve the API. Empty means all.
        type: raw
        default: []
      edge_nginx_http_port:
        description: The port for HTTP-01 and the redirect, where V(0) turns both off. Behind a proxy, the API's port.
        type: int
        default: 80
      edge_nginx_https_port:
        description: The port of the API.
        type: int
        default: 443
      edge_nginx_trusted_proxies:
        description: A list of the addresses and networks whose C(X-Forwarded-For) is believed.
        type: raw
        default: []
      edge_nginx_extra_routes:
        description: A list of paths to forward beside the inference routes. A C(*) stands for one segment.
        type: raw
        default: []
      edge_nginx_cors_origins:
        description: A list of the origins whose pages may call the API, or V(*).
        type: raw
        default: []
      edge_nginx_max_body_mb:
        description: The largest request body, in MiB.
        type: int
        default: 64
      edge_nginx_timeout_seconds:
        description: How long an engine may stay silent within one request.
        type: int
        default: 3600
      edge_nginx_worker_connections:
        description: >-
          Raise nginx's C(worker_connections) to at least this, and C(worker_rlimit_nofile) to twice that. Both hold
          for every site. V(0) leaves them alone, but for an nginx that is as its package left it and serves no other
          site, which gets 8192.
        type: int
        default: 0
      edge_nginx_server_directives:
        description: nginx directives for the API's C(server) block.
        type: str
        default: ""
      edge_nginx_http_directives:
        description: nginx directives for the C(http) block, such as a C(map) or a zone. They hold for every site.
        type: str
        default: ""
      edge_nginx_replica_affinity:
        description: Keep each client on one replica, in place of choosing the least busy one.
        type: bool
        default: false
      edge_nginx_usage:
        description: Collect each client's token counts from the engines.
        type: bool
        default: true
      edge_nginx_page:
        description: Serve the team's page at C(/), and each key's own models, limits and usage at C(/sparkedge/me).
        type: bool
        default: true
      edge_nginx_metrics_dir:
        description: The folder of node_exporter's textfile collector. Empty turns the edge's metrics off.
        type: str
        default: ""
      edge_nginx_disable_stale_links:
        description: Disable a link whose file also defines our upstream. The file is kept.
        type: bool
        default: false
      edge_nginx_take_over:
        description: Replace a hand-made site for the same name, and keep its certificate.
        type: bool
        default: false
  preflight:
    short_description: Stop if the edge cannot be set up, changing nothing
    description: Works before nginx is installed, and needs neither back ends nor their key.
    options: *options
  clients:
    short_description: Try the request shapes of well-known clients and print their settings
    description: Sends them through the public name, and changes nothing.
    options: *options
  keys:
    short_description: Apply the client keys and nothing else
    description: Says who was added, changed or revoked, and writes hand-over sheets on request.
    options:
      edge_nginx_clients: *clients
      edge_nginx_hosts: *hosts
      edge_nginx_handover: &handover
        description: A list of the clients to write a hand-over sheet for.
        type: raw
        default: []
      edge_nginx_handover_dir: &handover_dir
        description: The folder on the controller that the sheets go to. By default, C(sparkedge-private) in the current one.
        type: str
  team:
    short_description: List the clients as the edge serves them now
    description: Changes nothing on the edge, and writes hand-over sheets on request.
    options:
      edge_nginx_handover: *handover
      edge_nginx_handover_dir: *handover_dir
  backup:
    short_description: Save the keys, the revocations, the edge's own authority and the token counts
    description: Writes one file on the controller, with mode 0600, for all hosts of the play.
    options:
      edge_nginx_backup_file: &backup_file
        description: The backup on the controller. A name with no folder lies in C(sparkedge-private) under the current one.
        type: str
        default: sparkedge-backup.json
  restore:
    short_description: Give the edge what C(backup) has saved
    description: Works before or after the edge's first run. No key that an edge knows to be revoked comes back.
    options:
      edge_nginx_backup_file: *backup_file
      edge_nginx_hosts: *hosts
  usage:
    short_description: Report the tokens that each client has used
    description: Prints a table, and writes a CSV file and a page with a chart on the controller.
    options:
      edge_nginx_usage_from:
        description: The first day, such as V(2027-01-01). By default the period has 30 days.
        type: raw
        default: ""
      edge_nginx_usage_to:
        description: The last day. By default, today.
        type: raw
        default: ""
      edge_nginx_usage_file:
        description: The CSV file, by default C(sparkedge-usage.csv) in the current folder. The page goes beside it.
        type: str
  status:
    short_description: Ask the edge how it is doing
    description: Sets the fact C(edge_nginx_status), as M(sparkedge.inference.edge_site_info) returns it.
    options: {}
  teardown:
    short_description: Take the site off the host
    description: Leaves nginx, certbot, the logs, the token counts and every other site.
    options:
      edge_nginx_remove_keys:
        description: Also delete the clients' keys, and the record of the revoked ones.
        type: bool
        default: false
      edge_nginx_remove_certificates:
        description: Also delete the edge's own authority, and certbot's certificate unless another site uses it.
        type: bool
        default: false
