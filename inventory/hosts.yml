---
# Put in your two host names. Ansible needs SSH and sudo on both; one machine may be in both groups.
spark:
  hosts:
    spark.invalid:
  vars:
    spark_vllm_models:
      - name: qwen36  # what clients send as "model"
        profile: qwen3.6-35b-a3b-nvfp4
        # concurrency: 4  # the cache holds this many requests of 262,144 tokens, and far more short ones; 8 by default

edge:
  hosts:
    edge.invalid:
  vars:
    # Put in a name that points at the edge, whose ports 80 and 443 are open, and your address for Let's Encrypt.
    edge_nginx_domain: inference.example.com
    edge_nginx_acme_email: ops@example.com
