---
- name: Remove the guard
  sparkedge.inference.host_files:
    absent: [/opt/sparkedge/bin/sparkedge-guard, /etc/sparkedge/guard.json, /etc/systemd/system/sparkedge-guard.service]
    units:
      - name: sparkedge-guard.service
        enabled: false
        running: false
