---
edge_nginx_domain: ""
edge_nginx_acme_email: ""
edge_nginx_tls: local
edge_nginx_clients:
  - name: real
    models: [real]
  - name: standin
    models: [standin]
