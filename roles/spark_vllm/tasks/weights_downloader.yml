---
# ansible.builtin.pip is not used: it needs `packaging` in the host's own Python.
- name: See whether Python can make a virtual environment
  ansible.builtin.command:
    argv: [/usr/bin/python3, -c, import ensurepip]
  register: __sparkedge_result
  changed_when: false
  failed_when: false

- name: Install python3-venv
  ansible.builtin.apt:
    name: python3-venv
    update_cache: true
  when: __sparkedge_result.rc != 0

- name: Make the downloader's virtual environment
  ansible.builtin.command:
    argv: [/usr/bin/python3, -m, venv, --clear, /opt/sparkedge/venv]
  changed_when: true

- name: Install huggingface_hub
  ansible.builtin.command:
    argv: [/opt/sparkedge/venv/bin/python, -m, pip, install, --quiet, --no-cache-dir, "huggingface_hub>=1.0,<3"]
  changed_when: true
