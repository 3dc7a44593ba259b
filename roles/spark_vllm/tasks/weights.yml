---
- name: Look for the downloader
  ansible.builtin.command:
    argv: [/opt/sparkedge/venv/bin/python, -c, from huggingface_hub import hf_hub_download]
  register: __sparkedge_result
  changed_when: false
  failed_when: false
  when: (__sparkedge_plan.missing.downloads + __sparkedge_plan.missing.copies) | length > 0

- name: Install the downloader
  ansible.builtin.include_tasks: weights_downloader.yml
  when: __sparkedge_result.rc | default(0) != 0

- name: Download and verify the weights
  sparkedge.inference.step:
    name: fetch.download
  loop: "{{ __sparkedge_plan.missing.downloads }}"
  loop_control:
    label: "{{ item.repo }}"

- name: Copy the weights from another node
  block:
    - name: Offer the weights on the node that has them
      sparkedge.inference.step:
        name: fetch.offer
      delegate_to: "{{ item.peer.host }}"
      loop: "{{ __sparkedge_plan.missing.copies }}"
      loop_control:
        label: "{{ item.repo }}"

    - name: Copy and verify the weights
      sparkedge.inference.step:
        name: fetch.copy
      environment:
        no_proxy: "*"
      loop: "{{ __sparkedge_plan.missing.copies }}"
      loop_control:
        label: "{{ item.repo }}"
  always:
    - name: Withdraw the offer
      sparkedge.inference.step:
        name: fetch.withdraw
      delegate_to: "{{ item.peer.host }}"
      loop: "{{ __sparkedge_plan.missing.copies }}"
      loop_control:
        label: "{{ item.repo }}"

- name: Fetch the files that a model needs from elsewhere
  when: __sparkedge_plan.missing.extra_files | length > 0
  block:
    - name: Make the folder for extra files
      ansible.builtin.file:
        path: /var/cache/sparkedge/extra
        state: directory
        mode: "0755"
      register: __sparkedge_result

    - name: Download and verify the extra files
      ansible.builtin.get_url:
        url: "{{ item.url }}"
        checksum: sha256:{{ item.sha256 }}
        dest: /var/cache/sparkedge/extra/{{ item.sha256 }}
        mode: "0644"
        timeout: 60
      loop: "{{ __sparkedge_plan.missing.extra_files }}"
      loop_control:
        label: "{{ item.name }}"
      when: item.url != '' and not (ansible_check_mode and __sparkedge_result is changed)

    - name: Copy the extra files that come from the controller
      ansible.builtin.copy:
        content: "{{ item.content | b64decode | string }}"
        dest: /var/cache/sparkedge/extra/{{ item.sha256 }}
        mode: "0644"
      loop: "{{ __sparkedge_plan.missing.extra_files }}"
      loop_control:
        label: "{{ item.name }}"
      when: item.url == '' and not (ansible_check_mode and __sparkedge_result is changed)
