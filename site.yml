---
- name: Deploy the endpoint
  ansible.builtin.import_playbook: playbooks/site.yml
