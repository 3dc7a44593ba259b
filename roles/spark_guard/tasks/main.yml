---
- name: Install and arm the guard
  sparkedge.inference.host_files:
    files:
      - path: /opt/sparkedge/bin/sparkedge-guard
        program: guard
        mode: "0755"
      - path: /etc/sparkedge/guard.json
        content: "{{ {'format': 1, 'floor_gib': spark_guard_floor_gib, 'meminfo': spark_guard_meminfo} | to_nice_json }}"
      - path: /etc/systemd/system/sparkedge-guard.service
        content: "{{ lookup('ansible.builtin.file', 'sparkedge-guard.service', rstrip=false) }}"
    units:
      - name: sparkedge-guard.service
        enabled: true
        running: true
