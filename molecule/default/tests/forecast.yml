---
- name: Forecast the lab's model
  hosts: spark
  gather_facts: false
  become: true
  tasks:
    - name: Work out the budget
      sparkedge.inference.unified_memory_budget:
        models:
          - name: smollm2
            path: "{{ snapshot }}"
            vllm_args: "{{ lab_vllm_args }}"
        device: cpu
        enforce: false
      register: budget

    - name: Hand it to the test
      ansible.builtin.copy:
        content: "{{ budget.models[0] | to_json }}"
        dest: "{{ saved }}"
        mode: "0600"
      delegate_to: localhost
      become: false
