---
argument_specs:
  main:
    short_description: Arm a service that ends an engine before the host runs out of memory
    description:
      - Installs and starts C(sparkedge-guard.service). The role C(spark_vllm) does this before any engine starts.
      - With a metrics folder or a webhook it also runs C(sparkedge-report.service), and without both it removes that.
    options:
      spark_guard_floor_gib:
        description: With this many GiB available or fewer, the guard ends one of our downloads, probes or engines.
        type: raw
        default: 6
      spark_guard_meminfo:
        description: Where the guard reads MemAvailable. Another file replays a fall, for a drill.
        type: str
        default: /proc/meminfo
      spark_guard_metrics_dir:
        description: The folder of node_exporter's textfile collector. Empty turns the metrics off.
        type: raw
        default: ""
      spark_guard_webhook_url:
        description: Every incident is posted to this URL as JSON. It is a secret. Empty turns the webhook off.
        type: raw
        default: ""
        no_log: true
  pictures:
    short_description: Save pictures of the host's start-ups and memory incidents on the controller
    description: Changes nothing on the host.
    options:
      spark_guard_pictures_dir:
        description: Each host gets a folder under this one. By default C(sparkedge-pictures) in the current folder.
        type: str
  teardown:
    short_description: Stop and remove the guard and its reports
    description: Removes its units, programs and settings.
    options: {}
