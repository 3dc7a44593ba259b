---
- name: Install nftables
  ansible.builtin.apt:
    name: nftables
    update_cache: true
    policy_rc_d: 101  # its service would flush Docker's rules
  when: __sparkedge_plan.missing.nftables and not ansible_check_mode

- name: Set up the fabric
  ansible.builtin.import_tasks: fabric.yml

- name: Pull each image, and have it check its flags
  sparkedge.inference.step:
    name: fetch.pull
  loop: "{{ __sparkedge_plan.missing.images }}"
  register: __sparkedge_images

- name: Check the memory for the versions that the images report
  ansible.builtin.include_tasks:
    file: check_host.yml
    apply:
      tags: [always]
  when: __sparkedge_plan.missing.versions

- name: Fetch the weights
  ansible.builtin.include_tasks:
    file: weights.yml
    apply:
      tags: [always]
  when: __sparkedge_plan.missing.files | default(false)
