---
- name: Destroy
  hosts: all
  gather_facts: false
  tasks:
    - name: Remove the scenario's hosts, and no others  # noqa: run-once[task]
      ansible.builtin.command:
        argv: "{{ [playbook_dir ~ '/../../lab/ctl', 'remove'] + ansible_play_hosts_all }}"
      changed_when: true
      delegate_to: localhost
      run_once: true
