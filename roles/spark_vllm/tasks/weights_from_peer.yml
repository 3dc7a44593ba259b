---
# Takes __spark_vllm_copies. A token opens one snapshot, so each copy has its own.
- name: Make a one-time token
  ansible.builtin.set_fact:
    __spark_vllm_share_token: "{{ lookup('ansible.builtin.password', '/dev/null', chars=['hexdigits'], length=48) }}"
  no_log: true

- name: Copy over the intranet
  block:
    - name: Offer the weights on the node that has them
      sparkedge.inference.hf_share:
        repo: "{{ item.repo }}"
        commit: "{{ item.commit }}"
        cache_dir: "{{ hostvars[item.peer.host].spark_vllm_cache_dir | default(spark_vllm_cache_dir) }}"
        address: "{{ item.peer.address }}"
        token: "{{ __spark_vllm_share_token }}{{ item.commit }}"
      delegate_to: "{{ item.peer.host }}"
      loop: "{{ __spark_vllm_copies }}"
      loop_control:
        label: "{{ item.repo }}"
      register: __spark_vllm_shares

    - name: Copy and verify the weights
      sparkedge.inference.hf_snapshot:
        repo: "{{ item.item.repo }}"
        revision: "{{ item.item.commit }}"
        include: "{{ ['consolidated*'] if item.item.vllm_args.load_format | default('') == 'mistral' else [] }}"
        cache_dir: "{{ spark_vllm_cache_dir }}"
        token: "{{ __spark_vllm_share_token }}{{ item.item.commit }}"
        endpoint: "{{ item.endpoint }}"
        verify: "{{ spark_vllm_verify_weights }}"
        python: /opt/sparkedge/venv/bin/python
      environment:
        no_proxy: "*"
      loop: "{{ __spark_vllm_shares.results }}"
      loop_control:
        label: "{{ item.item.repo }}"

  always:
    - name: Withdraw the offer
      sparkedge.inference.hf_share:
        address: "{{ item.peer.address }}"
        token: "{{ __spark_vllm_share_token }}{{ item.commit }}"
        state: absent
      delegate_to: "{{ item.peer.host }}"
      loop: "{{ __spark_vllm_copies }}"
      loop_control:
        label: "{{ item.repo }}"
