---
# One screen for all hosts. Fails unless each of them serves.
- name: Ask the Sparks
  hosts: spark
  become: true
  gather_facts: false
  ignore_unreachable: true
  tasks:
    - name: Examine
      ansible.builtin.import_role:
        name: sparkedge.inference.spark_vllm
        tasks_from: status

- name: Ask the edge
  hosts: edge
  become: true
  gather_facts: false
  ignore_unreachable: true
  tasks:
    - name: Examine
      ansible.builtin.import_role:
        name: sparkedge.inference.edge_nginx
        tasks_from: status

- name: Report
  hosts: spark:edge
  gather_facts: false
  vars:
    sparks: "{{ ansible_play_hosts | select('in', groups['spark'] | default([])) | list }}"
    edges: "{{ ansible_play_hosts | select('in', groups['edge'] | default([])) | list }}"
    titles: "{{ sparks | map('regex_replace', '^', 'spark ') | list + edges | map('regex_replace', '^', 'edge ') | list }}"
    findings: >-
      {{ sparks | map('extract', hostvars, 'spark_vllm_status') | list
         + edges | map('extract', hostvars, 'edge_nginx_status') | list }}
    down: "{{ titles | zip(findings) | rejectattr('1.serving') | map('first') | list }}"
  tasks:
    - name: Report once for all hosts  # noqa: run-once[task]
      run_once: true
      block:
        - name: Show the status
          sparkedge.inference.show:
            text: |
              {% for title, found in titles | zip(findings) %}
              {{ title }}
              {% for line in found.lines %}
                {{ line }}
              {% endfor %}
              {% endfor %}

        - name: Return the status to AWX
          ansible.builtin.set_stats:
            data:
              sparkedge_status: "{{ dict(titles | zip(findings)) }}"

        - name: Fail unless every host serves
          ansible.builtin.fail:
            msg: "Not serving: {{ down | join(', ') }}."
          when: down | length > 0
