---
# inventory/hosts.yml with the lab's names, image and weights. A test holds it to that.
spark:
  hosts:
    gb10a:
  vars:
    spark_vllm_models:
      - name: qwen36
        profile: qwen3.6-35b-a3b-nvfp4
        image: "{{ lab_standin_ngc_image }}"
        path: /srv/models/qwen3.6-35b-a3b-nvfp4

edge:
  hosts:
    edge9:
  vars:
    edge_nginx_domain: edge9.lab.test
    edge_nginx_acme_email: ops@lab.test

# site.yml leaves it alone.
other_store:
  hosts:
    gb10b:
