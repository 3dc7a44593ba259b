---
# One Spark and nothing else, on a LAN or VPN: ansible-playbook -i inventory/one-spark.yml site.yml -K
spark:
  hosts:
    my-spark:
      ansible_connection: local  # Ansible runs on the Spark. From another machine, write `ansible_host: ADDRESS` instead.
  vars:
    spark_vllm_models:
      - name: qwen36  # what clients send as "model"
        profile: qwen3.6-35b-a3b-nvfp4

edge:
  hosts:
    my-spark:
  vars:
    edge_nginx_tls: local
    # By default clients use the Spark's first IP address or its .local name. If that address may change, name it here.
    # edge_nginx_domain: spark-1a2b.local
