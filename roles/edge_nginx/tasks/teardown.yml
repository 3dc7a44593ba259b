---
- name: Take the site off the edge
  sparkedge.inference.edge_site:
    state: absent
    remove_certificates: "{{ edge_nginx_remove_certificates }}"
    remove_keys: "{{ edge_nginx_remove_keys }}"
