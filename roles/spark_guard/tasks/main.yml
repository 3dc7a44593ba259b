---
# A guard that is restarted with bad settings would leave the running engines unguarded.
- name: Check the guard's settings
  ansible.builtin.fail:
    msg: "{{ problems | select | join(' ') }}"
  when: problems | select | list | length > 0
  vars:
    problems:
      - >-
        {{ '' if __spark_guard_floor | float > 0 else
           'spark_guard_floor_gib is "' ~ spark_guard_floor_gib ~ '". Give a number of GiB above 0, such as 6.' }}
      - >-
        {{ '' if spark_guard_meminfo is match('/') else 'spark_guard_meminfo must be an absolute path.' }}
      - >-
        {{ '' if __spark_guard_metrics_dir is match('/|$') else 'spark_guard_metrics_dir must be an absolute path.' }}
      - >-
        {{ '' if __spark_guard_webhook_url is match('(?i)(https?://[]!#-[^-~]+)?$') else
           'spark_guard_webhook_url is not a URL. Give one like https://host/path, in ASCII, with no quotes.' }}
  tags: [spark_guard]

- name: Install and arm the guard
  sparkedge.inference.host_files:
    files: "{{ __spark_guard_files + (__spark_guard_report_files if __spark_guard_reports else []) }}"
    secrets: "{{ {'/etc/sparkedge/webhook-url': __spark_guard_webhook_url} if __spark_guard_reports else {} }}"
    absent: "{{ [] if __spark_guard_reports else __spark_guard_report_paths }}"
    units:
      - name: sparkedge-guard.service
        enabled: true
        running: true
      - name: sparkedge-report.service
        enabled: "{{ __spark_guard_reports }}"
        running: "{{ __spark_guard_reports }}"
  tags: [spark_guard]
