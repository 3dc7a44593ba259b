---
- name: Stop the engines, and remove their images, the switch and the supervisor
  sparkedge.inference.step:
    name: upkeep.tear_down

- name: Remove the memory guard
  ansible.builtin.import_role:
    name: sparkedge.inference.spark_guard
    tasks_from: teardown

- name: Remove the key, the releases, the programs and the caches
  ansible.builtin.file:
    path: "{{ item }}/sparkedge"
    state: absent
  loop: [/etc, /opt, /var/cache, /var/lib]

- name: Remove the locks, which this very run may have made
  ansible.builtin.file:
    path: /run/sparkedge
    state: absent
  changed_when: false
