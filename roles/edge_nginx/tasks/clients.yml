---
- name: Send each client's requests
  sparkedge.inference.endpoint_clients:
    backends: "{{ edge_nginx_backends }}"
    secrets:
      engine_key: "{{ edge_nginx_engine_key }}"
      clients: "{{ edge_nginx_clients }}"
  register: __edge_nginx_tried

- name: Show what works, and each client's settings
  sparkedge.inference.show:
    text: "{{ __edge_nginx_tried.report }}"
    stats:
      sparkedge_clients: "{{ {__edge_nginx_tried.url: __edge_nginx_tried.models} }}"
