"""An edge with no public name, an edge behind a proxy, and directives of the user's own."""

import json
import os
import ssl
import subprocess
import sys
import time

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._edge.site import network
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.site.certificates import describe
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.status import status
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.tls import authority
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from lab.system import CHECKOUT, free_port
from tests.integration.edge.rig import DOMAIN, ENGINE_KEY, Host


@pytest.fixture
def lan(host):
    host.values.update(tls="local", certificate="", certificate_key="", domain="127.0.0.1", extra_domains="spark.local")
    return host


def verified(host, name):
    """The certificate, after a handshake with the strictest checks and no other authority."""
    context = ssl.create_default_context(cafile=host.layout.authority)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    with context.wrap_socket(host.connect(tls=False, port=host.https), server_hostname=name) as wire:
        return wire.getpeercert(binary_form=True)


@pytest.mark.parametrize("address", ["127.0.0.1", *(["::1"] if network.can_bind("::1") else [])])
def test_the_summarys_curl_line_works_as_printed(lan, address):
    lan.values.update(domain=address, listen_addresses=[address])
    assert lan.converge(check_mode=True)["changed"] and not lan.layout.state.exists()
    summary = lan.converge()["summary"]
    environment = {"PATH": os.environ["PATH"], "OPENAI_API_KEY": ENGINE_KEY}
    answer = subprocess.run(summary["curl"], shell=True, env=environment, capture_output=True, check=True).stdout
    assert json.loads(answer)["engine"] == lan.engine.port
    assert str(lan.layout.authority) in summary["notes"][0]
    assert not lan.converge()["changed"] and status(lan.layout)["serving"]


def test_only_the_edges_names_are_served_and_its_keys_are_private(lan):
    lan.converge()
    assert verified(lan, "127.0.0.1") == verified(lan, "spark.local")
    with pytest.raises(ConnectionError):
        lan.ask(name="127.0.0.2")
    holders = [path for path in lan.root.glob("[ev]*/**/*.pem") if "PRIVATE KEY" in path.read_text()]
    assert [path.stat().st_mode & 0o777 for path in holders] == [0o600, 0o600]


def test_the_timers_program_renews_the_certificate_and_reports_its_expiry(lan, monkeypatch):
    monkeypatch.setattr(authority, "SERVER_DAYS", 3)
    assert "expires in 2 days" in str(lan.converge(metrics_dir=str(lan.root / "metrics"))["warnings"])
    assert "renewal is overdue" in status(lan.layout)["problems"][0]
    first = verified(lan, "127.0.0.1")
    lan.run_timer("certificate")
    second = verified(lan, "127.0.0.1")
    assert second != first and status(lan.layout)["problems"] == []
    expiry = float((lan.root / "metrics/sparkedge-edge-certificate.prom").read_text().split()[-1])
    assert expiry == describe(ssl.DER_cert_to_PEM_cert(second)).expires > time.time() + 89 * 86400
    lan.run_timer("certificate")
    assert verified(lan, "127.0.0.1") == second
    checked = subprocess.run(["systemd-analyze", "verify", *lan.layout.units.iterdir()], capture_output=True, text=True)
    assert (checked.returncode, "sparkedge" in checked.stderr) == (0, False), checked.stderr
    lan.converge()
    assert not list((lan.root / "metrics").iterdir())


def test_with_no_name_at_all_the_host_serves_under_its_own(lan, monkeypatch):
    monkeypatch.setattr(network.socket, "gethostname", lambda: "Spark-1A2B.lan")
    assert lan.converge(domain="", extra_domains="")["summary"]["url"] == f"https://127.0.0.1:{lan.https}/v1"
    assert verified(lan, "spark-1a2b.local")


def test_it_keeps_the_address_that_clients_know_while_the_host_has_it(lan):
    def served(*addresses):
        return lan.converge(domain="", extra_domains="", listen_addresses=addresses)["summary"]["url"].split(":")[1]

    assert served("127.0.0.2", "127.0.0.3") == served("127.0.0.3", "127.0.0.2") == "//127.0.0.2"
    assert served("127.0.0.3") == "//127.0.0.3"


@pytest.mark.parametrize(("route", "expected"), [("ip route add default via 10.2.0.1", "10.2.0.5"), (":", "10.1.0.5")])
def test_of_several_addresses_it_takes_the_default_routes(route, expected):
    """In a network of its own, where the other address is listed first."""
    script = f"""
        ip link add cable type veth peer name peer; ip link set cable up; ip link set peer up
        ip address add 10.1.0.5/24 dev cable; ip address add 10.2.0.5/24 dev cable; {route}
        {sys.executable} -c 'from {network.__name__} import own_names; print(own_names([])[0])'
    """
    command = ["unshare", "--map-root-user", "--net", "sh", "-euc", script]
    assert subprocess.check_output(command, cwd=CHECKOUT / "collections", text=True).strip() == expected


def test_an_address_cannot_share_its_port_with_another_site(lan):
    lan.add_neighbour("blog")
    with pytest.raises(SparkedgeError, match="would get that site's certificate"):
        lan.converge()
    lan.converge(https_port=free_port())


@pytest.mark.parametrize(("trusted", "seen"), [([], "127.0.0.3"), ("127.0.0.3", "127.0.0.1")])
def test_behind_a_second_nginx(host, tmp_path_factory, trusted, seen):
    host.values.update(tls="proxy", certificate="", certificate_key="", listen_addresses=[], https_port=443)
    result = host.converge(trusted_proxies=trusted)
    assert (result["summary"]["url"], result["warnings"]) == (f"https://{DOMAIN}/v1", [])
    assert f"http://127.0.0.1:{host.http}" in result["summary"]["notes"][0]
    assert [each.address for each in network.listeners() if each.port == host.http] == ["127.0.0.1"]
    assert (status(host.layout)["serving"], host.converge(trusted_proxies=trusted)["changed"]) == (True, False)
    tunnel = Host(tmp_path_factory.mktemp("tunnel"))
    tunnel.add_site(
        "tunnel",
        f"server {{ listen 127.0.0.1:{tunnel.https} ssl; ssl_certificate {tunnel.chain};"
        f" ssl_certificate_key {tunnel.key}; location / {{ proxy_pass http://127.0.0.1:{host.http};"
        " proxy_bind 127.0.0.3; proxy_set_header Host $host; proxy_buffering off;"
        " proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for; } }",
    )
    try:
        tunnel.start()
        claim = {"X-Forwarded-For": "192.0.2.7"}
        assert tunnel.ask(body={}, headers=claim).json()["headers"]["X-Real-IP"] == seen
        assert host.ask(body={}, headers=claim, tls=False).json()["headers"]["X-Real-IP"] == "127.0.0.1"
        assert tunnel.ask(body={}, key="").status == 401
        with tunnel.open(body={"act": "stream"}) as stream:
            assert stream.readline() == b"data: first\n"
    finally:
        tunnel.stop()


def test_one_edge_goes_through_every_mode(host):
    none = {"certificate": "", "certificate_key": ""}
    host.converge()
    assert "until they trust" in str(host.converge(tls="local", **none)["warnings"])
    host.converge(tls="proxy", **none)
    assert host.ask(body={}, tls=False).status == 200 and not host.layout.upkeep.exists()
    host.converge()
    assert (host.ask(body={}, tls=False).status, host.ask(body={}).status) == (301, 200)


def test_own_directives_are_part_of_the_transaction(host):
    own = {"http_directives": "map $host $team { default blue; }", "server_directives": "add_header X-Team $team;"}
    host.converge(**own)
    assert host.ask(body={}).headers["X-Team"] == "blue"
    before = host.files()
    for wrong, message in [
        ("add_hedaer a b;", r'"add_hedaer" in .*own-server.conf:2'),
        ("}\nserver {", "own-server.conf"),
        ("allow 192.0.2.0/24;\ndeny all;", r"(?s)allow the edge's own.*earlier configuration is back"),
    ]:
        with pytest.raises(SparkedgeError, match=message):
            host.converge(**{**own, "server_directives": wrong})
        assert (host.files(), host.ask(body={}).status) == (before, 200)
