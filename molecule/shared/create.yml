---
- name: Create
  hosts: all
  gather_facts: false
  tasks:
    - name: Start the scenario's hosts in the lab  # noqa: run-once[task]
      ansible.builtin.command:
        argv: "{{ [playbook_dir ~ '/../../lab/ctl', 'up'] + ansible_play_hosts_all }}"
      changed_when: true
      delegate_to: localhost
      run_once: true
