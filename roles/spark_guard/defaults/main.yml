---
# With this much available memory or less, the guard ends one of our downloads, probes or engines.
spark_guard_floor_gib: 6

# Where it reads MemAvailable. Another file replays a fall, for a drill.
spark_guard_meminfo: /proc/meminfo

# The folder of node_exporter's textfile collector, such as /var/lib/prometheus/node-exporter. Empty: no metrics.
spark_guard_metrics_dir: ""

# Every incident is posted to this URL as JSON. It is a secret: keep it in Vault. Empty: no webhook.
spark_guard_webhook_url: ""

# Where playbooks/pictures.yml saves its pictures, on the controller.
spark_guard_pictures_dir: "{{ lookup('ansible.builtin.env', 'PWD') or playbook_dir }}/sparkedge-pictures"
