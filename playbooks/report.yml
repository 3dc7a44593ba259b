---
# One file to attach to a bug report, with no key, host name or address. Changes nothing on the hosts.
#   -e sparkedge_report_file=PATH
- name: Write a report
  hosts: "{{ groups['spark'] | default([]) + groups['edge'] | default([]) or 'localhost' }}"
  become: true
  gather_facts: false
  ignore_unreachable: true
  tasks:
    - name: Check the inventory
      sparkedge.inference.step:
        name: settings.check_inventory

    - name: Collect each host's findings
      sparkedge.inference.host_findings:
        groups: "{{ group_names }}"
      register: __sparkedge_result
      ignore_errors: true  # The report then says why this host is missing.

    - name: Mask them and write the file  # noqa: run-once[task]
      sparkedge.inference.step:
        name: report.write
      run_once: true
