---
- name: Install what the hosts had before the collection came
  hosts: edge:intranet
  become: true
  gather_facts: false
  tasks:
    - name: Install packages
      ansible.builtin.apt:
        name: "{{ ['nginx', 'python3-certbot-nginx', 'ufw'] if 'edge' in group_names else ['knot', 'pebble'] }}"
        update_cache: true
        install_recommends: false
        policy_rc_d: 101

    - name: Make a certificate for the host's own services
      ansible.builtin.command:
        cmd: >-
          openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30 -subj /CN=own
          -addext subjectAltName=DNS:{{ inventory_hostname }},DNS:{{ inventory_hostname }}.lab.test
          -out /etc/ssl/own.pem -keyout /etc/ssl/own.key
        creates: /etc/ssl/own.pem

- name: Serve two other sites, neither marked as the default
  hosts: edge
  become: true
  gather_facts: false
  tasks:
    - name: Write the sites
      ansible.builtin.template:
        src: other-site.conf.j2
        dest: /etc/nginx/sites-enabled/{{ item }}
        mode: "0644"
      loop: [shop, www]

    - name: Disable the stock site
      ansible.builtin.file:
        path: /etc/nginx/sites-enabled/default
        state: absent

    - name: Start nginx
      ansible.builtin.systemd:
        name: nginx
        state: restarted

- name: Run a second authority with a DNS zone of its own
  hosts: intranet
  become: true
  gather_facts: false
  tasks:
    - name: Write their files
      ansible.builtin.template:
        src: "{{ item | basename }}.j2"
        dest: "{{ item }}"
        mode: "0644"
      loop: [/etc/knot/knot.conf, /var/lib/knot/lab.test.zone, /etc/pebble.json, /etc/systemd/system/pebble.service]

    - name: Start them
      ansible.builtin.systemd:
        name: "{{ item }}"
        state: restarted
        daemon_reload: true
      loop: [knot, pebble]
