---
__spark_guard_floor: "{{ spark_guard_floor_gib | string | trim | regex_replace('(?i) *gi?b?$', '') | replace(',', '.') }}"
__spark_guard_metrics_dir: "{{ spark_guard_metrics_dir | default('', true) | string | trim }}"
__spark_guard_webhook_url: "{{ spark_guard_webhook_url | default('', true) | string | trim }}"
__spark_guard_reports: "{{ (__spark_guard_metrics_dir ~ __spark_guard_webhook_url) | length > 0 }}"

__spark_guard_files:
  - path: /opt/sparkedge/bin/sparkedge-guard
    program: guard
    mode: "0755"
  - path: /etc/sparkedge/guard.json
    content: >-
      {{ {'format': 1, 'floor_gib': __spark_guard_floor | float, 'meminfo': spark_guard_meminfo} | to_nice_json }}
  - path: /etc/systemd/system/sparkedge-guard.service
    content: "{{ lookup('ansible.builtin.file', 'sparkedge-guard.service', rstrip=false) }}"

__spark_guard_report_files:
  - path: /opt/sparkedge/bin/sparkedge-report
    program: guard_report
    mode: "0755"
  - path: /etc/sparkedge/report.json
    content: "{{ {'format': 1, 'metrics_dir': __spark_guard_metrics_dir} | to_nice_json }}"
  - path: /etc/systemd/system/sparkedge-report.service
    content: "{{ lookup('ansible.builtin.file', 'sparkedge-report.service', rstrip=false) }}"

__spark_guard_report_paths:
  - /opt/sparkedge/bin/sparkedge-report
  - /etc/sparkedge/report.json
  - /etc/sparkedge/webhook-url
  - /etc/systemd/system/sparkedge-report.service
  - /var/lib/sparkedge/webhook.json
