---
- name: Remove the guard
  sparkedge.inference.host_files:
    absent: "{{ __spark_guard_files | map(attribute='path') | list + __spark_guard_report_paths }}"
    units:
      - name: sparkedge-report.service
        enabled: false
        running: false
      - name: sparkedge-guard.service
        enabled: false
        running: false
