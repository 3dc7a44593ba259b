"""Each test runs on both edges. tests/integration/edge has the finer points."""

import json
import time
from pathlib import Path

import yaml

from lab import hosts, ssh
from lab.topology import host_named

ALICE = {"name": "alice", "key": "sk-$canary #alice-0123456789"}
BOB = {"name": "bob", "key": "sk-canary-bob-0123456789", "models": ["chat"], "requests_per_minute": 600}
LOG = "/var/log/nginx/sparkedge.access.log"
COUNTS = "/var/lib/sparkedge-edge/usage"
NJS = "libnginx-mod-http-js"
UNTRUSTED = ["--insecure"]
HAND_MADE = """
upstream vllm_backend { server spark3:8000; }
server {
    listen 80;
    server_name DOMAIN;
    location /v1/ { proxy_pass http://vllm_backend; }
}
"""


def test_the_api_is_served_and_a_second_run_changes_nothing(plain, edges, configure):
    """geerlingguy/ansible-role-certbot#29"""
    assert {edge.host.system_info.release.partition(".")[0] for edge in edges} == {"12", "13"}
    assert configure().changed == 0
    for edge in edges:
        assert (edge.chat(), edge.chat(key="")) == (200, 401)


def test_njs_is_installed_only_where_the_edge_checks_the_names(edges, configure):
    listed = {"edge_nginx_backends": [{"name": "chat", "servers": ["spark3:8000"]}]}
    configure(**listed)
    for edge in edges:
        edge.sh(f"apt-get purge --yes {NJS}")
    assert configure(**listed).changed == 0
    assert [(edge.host.package(NJS).is_installed, edge.chat()) for edge in edges] == [(False, 200)] * 2
    configure()
    assert [(edge.host.package(NJS).is_installed, edge.chat()) for edge in edges] == [(True, 200)] * 2


def test_the_engine_is_closed_to_a_neighbour_and_its_open_routes_to_the_public(plain, edges, machine):
    """vllm-project/vllm#58144"""
    ask = 'curl --silent --fail --max-time 5 --json \'{"prompt": "Hello"}\' http://spark3:8000/invocations'
    assert machine("neighbour").run(ask).rc in (7, 28), "refused or dropped"
    for edge in edges:
        assert edge.host.run(ask.replace("--fail", "--write-out %{http_code}")).stdout.endswith("401")
        assert edge.client.request("/invocations", {"prompt": "Hello"}).status == 404
        assert edge.client.request("/metrics/../v1/models", key="").status == 401


def test_the_timer_renews_and_the_log_rotates(plain, edges):
    """lobsters/lobsters-ansible#42"""
    for edge in edges:
        assert edge.sh("systemctl is-active certbot.timer logrotate.timer").split() == ["active", "active"]
        edge.renew()
        edge.sh("logrotate --force /etc/logrotate.d/nginx")
        assert edge.host.file(f"{LOG}.1").exists
        assert edge.chat() == 200
        assert json.loads(edge.sh(f"tail -n 1 {LOG}"))["client"] == "default"


def test_keys_come_and_go_without_the_engine_noticing(edges, spark, play, configure):
    """vllm-project/vllm#9698"""
    engine = "docker ps --quiet --filter name=sparkedge-chat | xargs docker inspect --format {{.State.Pid}}"
    process = spark.check_output(engine)
    run = configure("-vvv", "--diff", edge_nginx_clients=json.dumps([ALICE, BOB]))
    assert "canary" not in run.output
    for edge in edges:
        assert [edge.chat(key) for key in (ALICE["key"], BOB["key"], None)] == [200, 200, 401]
        assert edge.client.request("/v1/completions", {"model": "other"}, BOB["key"]).status == 404
        assert edge.client.request("/v1/completions", {"prompt": "x" * 200_000}, BOB["key"]).status in (200, 400)
    play("site.yml", edge_nginx_clients=[ALICE])
    for edge in edges:
        assert [edge.chat(key) for key in (ALICE["key"], BOB["key"])] == [200, 401]
        assert "canary" not in edge.sh("journalctl --no-pager; cat /var/log/nginx/*.log")
    assert spark.check_output(engine) == process


def test_each_njs_reads_a_form_whole_and_refuses_what_it_cannot_read(plain, edges):
    for edge in edges:
        key = edge.sh("cat /var/lib/sparkedge-edge/api-key")
        curl = (
            f"curl -sk --connect-to ::127.0.0.1: -H 'Authorization: Bearer {key}' https://{edge.domain}/v1/completions"
        )
        edge.sh("head -c 200000 /dev/urandom > /tmp/sound")
        assert "'other' does not exist" in edge.sh(f"{curl} -F a=@/tmp/sound -F model=other -F b=@/tmp/sound")
        assert "unreadable_body" in edge.sh(
            f"""echo '{{"model":"chat"}}' | iconv -t UTF-16 | {curl} --data-binary @-"""
        )


def test_the_report_is_whole_with_the_first_edge_rebuilt_or_off(plain, edges, play, tmp_path):
    def report():
        run = play("playbooks/usage.yml", edge_nginx_usage_file=str(tmp_path / "usage.csv"))
        assert f"{day},old,chat,1,7,0,0" in (tmp_path / "usage.csv").read_text()
        return run.text

    day = time.strftime("%F", time.gmtime(time.time() - 20 * 86400))  # older than any that an engine keeps
    row = {"day": day, "client": "old", "model": "chat", "requests": 1, "prompt_tokens": 7}
    edges[0].sh(f"rm -rf {COUNTS}")
    edges[1].sh(f"mkdir -p {COUNTS}")
    edges[1].write(f"{COUNTS}/{day}.0a.json", json.dumps({"format": 1, "day": day, "process": "0a", "rows": [row]}))
    assert "gave no counts" not in report()
    first = host_named("edge3")
    hosts.execute(first, "systemctl", "stop", "ssh")
    ssh.disconnect(first)
    try:
        assert "edge3 gave no counts" in report()
    finally:
        hosts.execute(first, "systemctl", "start", "ssh")


def test_on_a_full_disk_a_budget_binds_and_a_change_stands(edges, play, configure):
    configure(edge_nginx_clients=[ALICE])
    clients = [{"name": "thrifty", "key": BOB["key"], "tokens_per_day": 1}]
    for edge in edges:
        edge.sh(f"cp -a /var/lib/sparkedge-edge /tmp/kept; mount -t tmpfs -o size=4m full {Path(COUNTS).parent}")
        edge.sh("cp -a /tmp/kept/. /var/lib/sparkedge-edge; rm -r /tmp/kept")
    try:
        configure(edge_nginx_clients=[{**clients[0], "tokens_per_day": 100}])
        day = time.strftime("%F", time.gmtime())  # The stand-in counts nothing.
        row = {"day": day, "client": "thrifty", "model": "chat", "requests": 1, "prompt_tokens": 7}
        for edge in edges:
            edge.sh(f"mkdir -p {COUNTS}")
            edge.write(f"{COUNTS}/{day}.0b.json", json.dumps({"format": 1, "day": day, "process": "0b", "rows": [row]}))
            edge.host.run("cat /dev/zero > /var/lib/sparkedge-edge/ballast")
        assert edges[0].chat(BOB["key"]) == 200
        assert "is full" in configure(edge_nginx_clients=clients, edge_nginx_max_body_mb=9).text
        for edge in edges:
            assert "client_max_body_size 9m;" in edge.sh("nginx -T")
            assert edge.chat(BOB["key"]) == 429
        assert COUNTS in play("playbooks/status.yml", fails=True).text
    finally:
        for edge in edges:
            edge.sh("rm -f /var/lib/sparkedge-edge/ballast; cp -a /var/lib/sparkedge-edge /tmp/kept")
            edge.sh("umount --lazy /var/lib/sparkedge-edge; cp -a /tmp/kept/. /var/lib/sparkedge-edge; rm -r /tmp/kept")


def test_only_an_nginx_that_serves_no_other_site_gets_more_connections(plain, edges, configure):
    for edge in edges:
        assert "worker_connections 768;" in edge.sh("nginx -T")
        edge.sh(
            "cd /etc/nginx; mkdir /tmp/aside; cp nginx.conf /tmp; mv sites-enabled/shop sites-enabled/www /tmp/aside"
        )
    try:
        configure()
        assert ["worker_connections 8192;" in edge.sh("nginx -T") for edge in edges] == [True, True]
    finally:
        for edge in edges:
            edge.sh("cd /etc/nginx; mv /tmp/nginx.conf .; mv /tmp/aside/* sites-enabled; rmdir /tmp/aside")
        configure()


def test_a_stale_link_and_a_held_port_stop_the_run(edges, configure):
    """vitodeploy/vito#468, tailscale/tailscale#12651"""
    if any(edge.sh("ss --no-header --listening --tcp sport 8443") for edge in edges):
        configure()
    for edge in edges:
        edge.write("/etc/nginx/sites-available/stale", HAND_MADE.replace("DOMAIN", "placeholder.lab.test"))
        edge.sh("ln -s /etc/nginx/sites-available/stale /etc/nginx/sites-enabled/")
        edge.sh("systemd-run --unit rival python3 -m http.server --directory /usr/share/nginx/html 8443")
    refused = configure(fails=True, edge_nginx_https_port=8443)
    assert refused.changed == 0
    assert "sudo rm /etc/nginx/sites-enabled/stale" in refused.text
    assert "python3 (pid" in refused.text
    for edge in edges:
        edge.sh("systemctl stop rival")
    assert "To undo that" in configure(edge_nginx_disable_stale_links=True, edge_nginx_https_port=8443).text
    for edge in edges:
        assert edge.host.file("/etc/nginx/sites-available/stale").exists
        assert edge.chat(name=f"{edge.domain}:8443") == 200


def test_one_address_a_long_name_a_local_back_end_and_ufw(edges, machine, configure):
    """Port 8443 moves from every address to one, and port 80 stays shared with the other sites."""
    label = "x" * 50
    if not all("0.0.0.0:8443" in edge.sh("ss --listening --tcp --numeric") for edge in edges):
        configure(edge_nginx_https_port=8443)
    for edge in edges:
        edge.sh("echo $(getent hosts spark3 | cut -d ' ' -f 1) spark.local >> /etc/hosts")
        edge.sh("ufw allow 22/tcp; ufw allow 80/tcp; ufw allow 443/tcp; ufw --force enable")
    run = configure(
        edge_nginx_https_port=8443,
        edge_nginx_listen_addresses="198.51.100.2{{ inventory_hostname[-1] }}",
        edge_nginx_extra_domains=label + ".{{ inventory_hostname }}.lab.test",
        edge_nginx_backends=[{"name": "chat", "servers": ["spark.local:8000"]}],
        edge_nginx_worker_connections=2000,
    )
    assert "sudo ufw allow 8443/tcp" in run.text and "sudo ufw allow 80/tcp" not in run.text
    for edge in edges:
        assert edge.chat(name=f"{edge.domain}:8443", options=["--connect-timeout", "2"]) == 0
        edge.sh("ufw allow 8443/tcp")
        assert edge.chat(name=f"{label}.{edge.domain}:8443") == 200
        assert "spark.local" not in edge.sh("cat /etc/nginx/sparkedge/*/upstreams.conf")
        assert "worker_connections 2000;" in edge.sh("nginx -T")
        inside = f"curl --silent --connect-to ::{edge.domain.partition('.')[0]}:"
        assert machine("neighbour").run(f"{inside} https://{edge.domain}:8443/health").failed
        assert machine("neighbour").run(f"{inside} http://{edge.domain}/health").failed
        assert machine("neighbour").check_output(f"{inside} http://www.{edge.domain}/") == "www"
        edge.sh("ufw delete allow 8443/tcp; ufw --force disable")


def test_a_supplied_certificate(edges, configure):
    configure(edge_nginx_certificate="/etc/ssl/own.pem", edge_nginx_certificate_key="/etc/ssl/own.key")
    for edge in edges:
        assert edge.serial() == edge.sh("openssl x509 -noout -serial -in /etc/ssl/own.pem")
        assert edge.chat(options=UNTRUSTED) == 200


def test_dns_01_from_a_private_directory(edges, machine, inventory, configure):
    neighbour = machine("neighbour")

    def issued():
        return neighbour.check_output("journalctl --unit pebble").count("Issued certificate")

    before = issued()
    secret = yaml.safe_load(Path(inventory, "group_vars/all.yml").read_text())["lab_zone_secret"]
    server = edges[0].sh("getent hosts neighbour").split()[0]
    credentials = {"server": server, "name": "certbot", "secret": secret, "algorithm": "HMAC-SHA256"}
    run = configure(
        "-vvv",
        edge_nginx_acme_directory="https://neighbour:14000/dir",
        edge_nginx_acme_ca_bundle=neighbour.file("/etc/ssl/own.pem").content_string,
        edge_nginx_dns_plugin="rfc2136",
        edge_nginx_dns_credentials="\n".join(f"dns_rfc2136_{name} = {value}" for name, value in credentials.items()),
        edge_nginx_certbot_config="dns-rfc2136-propagation-seconds = 1",
        edge_nginx_http_port=0,
    )
    assert secret not in run.output
    for edge in edges:
        edge.renew()
        assert edge.chat(options=UNTRUSTED) == 200
    assert issued() - before == 2 * len(edges)


def test_teardown_and_then_taking_over_a_hand_made_site(edges, play, configure, reboot):
    for edge in edges:
        edge.sh(f"rm -rf {COUNTS}")  # which earlier tests have made, and a teardown keeps
    play("molecule/edge/teardown.yml")
    serials = []
    for edge in edges:
        assert edge.sh("find /etc/nginx /etc/letsencrypt /etc/systemd /var/lib -name '*sparkedge*'") == ""
        if not edge.host.package("python3-certbot-nginx").is_installed:
            edge.sh("apt-get install --yes python3-certbot-nginx")
        edge.write("/etc/nginx/sites-available/inference", HAND_MADE.replace("DOMAIN", edge.domain))
        edge.sh("ln -s /etc/nginx/sites-available/inference /etc/nginx/sites-enabled/x-inference; nginx -s reload")
        edge.sh(
            f"certbot --nginx -n --agree-tos -m ops@lab.test --server https://ca.lab.test:14000/dir -d {edge.domain}"
        )
        assert edge.chat() == 200
        serials.append(edge.serial())
    assert "edge_nginx_take_over" in configure(fails=True).text
    configure(edge_nginx_take_over=True)
    for edge, serial in zip(edges, serials):
        assert edge.serial() == serial
        assert edge.client.request("/metrics/../v1/models", key="").status == 401
        edge.sh("apt-get remove --yes python3-certbot-nginx")
        edge.renew()
        reboot(edge.domain.partition(".")[0])
        edge.host.run("systemctl is-system-running --wait")
        assert edge.chat() == 200
    assert configure().changed == 0
