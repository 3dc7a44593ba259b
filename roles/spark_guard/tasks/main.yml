---
- name: Install and arm the guard
  sparkedge.inference.memory_guard:
    floor_gib: "{{ spark_guard_floor_gib }}"
    meminfo: "{{ spark_guard_meminfo }}"
    metrics_dir: "{{ spark_guard_metrics_dir or omit }}"
    webhook_url: "{{ spark_guard_webhook_url or omit }}"
    guard_unit: "{{ lookup('ansible.builtin.file', 'sparkedge-guard.service', rstrip=false) }}"
    report_unit: "{{ lookup('ansible.builtin.file', 'sparkedge-report.service', rstrip=false) }}"
  tags: [spark_guard]
