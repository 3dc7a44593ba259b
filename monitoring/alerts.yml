---
groups:
  - name: sparkedge
    rules:
      - alert: SparkUnreachable
        expr: max by (spark) (up{job="spark"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.spark }} does not answer. It may be frozen or off."

      # Every rule on a sparkedge_ metric is blind while this one fires.
      - alert: SparkReportMissing
        expr: >-
          max by (spark) (up{job="spark"}) == 1
          unless on (spark) node_time_seconds - sparkedge_report_timestamp_seconds < 120
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.spark }} has no fresh report. See sparkedge-report.service and spark_guard_metrics_dir."

      - alert: SparkGuardNotArmed
        expr: max by (spark) (sparkedge_guard_armed) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Nothing guards the memory of {{ $labels.spark }}. See sparkedge-guard.service."

      - alert: SparkMemoryNearFloor
        expr: min by (spark) (node_memory_MemAvailable_bytes - sparkedge_guard_floor_bytes) < 4 * 2^30
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.spark }} is within 4 GiB of the floor at which the guard ends an engine."

      - alert: SparkIncident
        expr: >-
          min by (spark, kind, subject)
          (node_time_seconds - ignoring (kind, subject) group_right sparkedge_incident_timestamp_seconds) < 900
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.spark }} had a {{ $labels.kind }} incident with {{ $labels.subject }}. Run status.yml."

      - alert: SparkSupervisorSilent
        expr: max by (spark) (sparkedge_report_timestamp_seconds - sparkedge_status_timestamp_seconds) > 300
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The models' state on {{ $labels.spark }} is out of date. See sparkedge-supervisor.service."

      - alert: SparkModelGivenUp
        expr: max by (spark, model) (sparkedge_model_state{state="given_up"}) == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.model }} on {{ $labels.spark }} has used up its restarts and stays down."

      # A cold start on a GB10 has taken 17 minutes.
      - alert: SparkModelNotServing
        expr: max by (spark, model) (sparkedge_model_state{state=~"starting|down"}) == 1
        for: 30m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.model }} on {{ $labels.spark }} has not served for 30 minutes."

      # One port of each model is always closed, so a single target that is down means nothing.
      - alert: SparkEnginesNotScraped
        expr: >-
          max by (spark) (up{job="vllm"}) == 0
          and on (spark) sparkedge_model_state{state="serving"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.spark }} serves, but no port gives metrics. See spark_vllm_allowed_networks."

      - alert: SparkRequestsQueue
        expr: sum by (spark, model_name) (vllm:num_requests_waiting) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Requests for {{ $labels.model_name }} on {{ $labels.spark }} have queued for 10 minutes."

      - alert: SparkWebhookFailing
        expr: max by (spark) (sparkedge_webhook_pending) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The webhook of {{ $labels.spark }} accepts no incidents. See sparkedge-report.service."

      # certbot and the edge's own authority renew 30 days ahead. Lower this for certificates that last under 45 days.
      - alert: EdgeCertificateExpiring
        expr: min by (domain) (sparkedge_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        labels: {severity: critical}
        annotations:
          summary: "The certificate of {{ $labels.domain }} expires within 14 days. Run status.yml."
