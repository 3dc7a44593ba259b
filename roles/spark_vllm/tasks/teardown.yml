---
- name: Stop the engines and remove their images
  sparkedge.inference.spark_cleanup:
    scope: all
    cache_dir: "{{ spark_vllm_cache_dir }}"
    remove_weights: "{{ spark_vllm_remove_weights }}"

- name: Remove the switch and the supervisor
  sparkedge.inference.host_files:
    absent:
      - /etc/systemd/system/sparkedge-engine@.service
      - /etc/systemd/system/sparkedge-supervisor.service
      - /etc/systemd/system/sparkedge-switch.service
    units:
      - name: sparkedge-supervisor.service
        enabled: false
        running: false

- name: Remove the memory guard
  ansible.builtin.import_role:
    name: sparkedge.inference.spark_guard
    tasks_from: teardown

- name: Remove the key, the releases, the programs and the caches
  ansible.builtin.file:
    path: "{{ item }}/sparkedge"
    state: absent
  loop: [/etc, /opt, /run, /var/cache, /var/lib]
