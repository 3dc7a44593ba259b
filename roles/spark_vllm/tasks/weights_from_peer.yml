---
# A token opens one snapshot, so each copy has its own.
- name: Make a one-time token
  ansible.builtin.set_fact:
    __spark_vllm_share_token: "{{ lookup('ansible.builtin.password', '/dev/null', chars=['hexdigits'], length=48) }}"
  no_log: true

- name: Copy over the intranet
  block:
    - name: Offer the weights on the node that has them
      sparkedge.inference.hf_share:
        repo: "{{ __spark_vllm_model.repo }}"
        commit: "{{ __spark_vllm_model.commit }}"
        cache_dir: "{{ hostvars[__spark_vllm_model.peer.host].spark_vllm_cache_dir | default(spark_vllm_cache_dir) }}"
        address: "{{ __spark_vllm_model.peer.address }}"
        token: "{{ __spark_vllm_share_token }}{{ __spark_vllm_model.commit }}"
      delegate_to: "{{ __spark_vllm_model.peer.host }}"
      loop: "{{ __spark_vllm_missing.copies }}"
      register: __spark_vllm_offers

    - name: Copy and verify the weights
      sparkedge.inference.hf_snapshot:
        repo: "{{ __spark_vllm_model.repo }}"
        revision: "{{ __spark_vllm_model.commit }}"
        include: "{{ __spark_vllm_model.include }}"
        cache_dir: "{{ spark_vllm_cache_dir }}"
        token: "{{ __spark_vllm_share_token }}{{ __spark_vllm_model.commit }}"
        endpoint: "{{ lookup('sparkedge.inference.fleet', 'offers')[item] }}"
        verify: "{{ spark_vllm_verify_weights }}"
        python: /opt/sparkedge/venv/bin/python
      environment:
        no_proxy: "*"
      loop: "{{ __spark_vllm_missing.copies }}"

  always:
    - name: Withdraw the offer
      sparkedge.inference.hf_share:
        address: "{{ __spark_vllm_model.peer.address }}"
        token: "{{ __spark_vllm_share_token }}{{ __spark_vllm_model.commit }}"
        state: absent
      delegate_to: "{{ __spark_vllm_model.peer.host }}"
      loop: "{{ __spark_vllm_missing.copies }}"
