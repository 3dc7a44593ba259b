---
- name: Install the missing programs
  ansible.builtin.apt:
    name: "{{ __sparkedge_result.packages }}"
    update_cache: true
    install_recommends: false
    lock_timeout: 300
    # nginx's stock site listens on every address and on IPv6, which this host may not allow.
    policy_rc_d: 101
  when: __sparkedge_result.packages | length > 0

- name: Disable the stock site of a new nginx
  ansible.builtin.file:
    path: /etc/nginx/sites-enabled/default
    state: absent
  when: "'nginx' in __sparkedge_result.packages"

- name: Configure one edge after another, so that each has what the one before has made
  ansible.builtin.include_tasks:
    file: with_others.yml
    apply:
      tags: [always]
  loop: "{{ [inventory_hostname] }}"
  loop_control:
    loop_var: __sparkedge_turn

- name: Stop if the programs are still not usable
  ansible.builtin.fail:
    msg: >-
      {{ __sparkedge_result.packages | join(', ') }} is installed but not found. Check root's PATH,
      and for njs that nginx.conf loads ngx_http_js_module.so.
  when: __sparkedge_result.packages | length > 0
