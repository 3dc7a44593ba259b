"""HTTP-01 with the real certbot, against Pebble on loopback."""

import os
import shlex
import subprocess

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._edge.status import status
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.teardown import teardown
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.tls import certbot
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from lab.system import free_port, wait_for
from tests.integration.edge.rig import DOMAIN


def test_one_issuance_and_then_one_for_each_change(host, authorities):
    """geerlingguy/ansible-role-certbot#29 and #49, LemmyNet/lemmy-ansible#189"""
    host.values["acme_directory"] = authorities.add(host.http)
    assert host.converge(check_mode=True)["changed"] and authorities.count("Issued certificate") == 0
    assert [host.converge()["changed"] for _ in range(10)] == [True] + [False] * 9
    assert (authorities.count("Issued certificate"), host.ask(body={}).status) == (1, 200)

    for count, change in enumerate(
        [{"extra_domains": "two.edge.test"}, {"acme_directory": authorities.add(host.http)}]
    ):
        earlier = host.certificate()
        host.values.update(change)
        results = [host.converge() for _ in range(2)]
        assert [result["changed"] for result in results] == [True, False]
        assert ("must trust that issuer" in str(results[0]["warnings"])) == ("acme_directory" in change)
        assert authorities.count("Issued certificate") == 2 + count
        assert earlier != host.certificate() == host.certificate("two.edge.test")


def test_a_renewal_reaches_the_wire_and_a_teardown_can_be_undone(host, authorities):
    """lobsters/lobsters-ansible#42"""
    host.values["acme_directory"] = authorities.add(host.http)
    host.converge()
    first = host.certificate()

    teardown(host.layout, remove_certificates=False, check_mode=False)
    host.converge()
    assert host.certificate() == first

    folders = ["--config-dir", host.layout.letsencrypt, "--work-dir", host.root, "--logs-dir", host.root]
    renew = ["certbot", "renew", "--force-renewal", "--no-random-sleep-on-renew", *folders]
    subprocess.run(renew, env={**os.environ, "REQUESTS_CA_BUNDLE": authorities.chain}, check=True)
    wait_for(lambda: host.certificate() != first)
    wait_for(lambda: not host.converge(check_mode=True)["changed"])

    live = host.layout.letsencrypt / "live" / DOMAIN
    host.chain, host.key = live / "fullchain.pem", live / "privkey.pem"
    borrower = host.add_neighbour("borrower")
    teardown(host.layout, remove_certificates=True, check_mode=False)
    assert host.ask("/", name="borrower.test").text == "borrower" and live.exists()
    borrower.unlink()
    teardown(host.layout, remove_certificates=True, check_mode=False)
    assert not live.exists()


def test_an_unreachable_port_80_fails_once_and_serves_no_api(host, authorities):
    """ReinerNippes/nextcloud#6"""
    with pytest.raises(SparkedgeError, match=r"(?s)edge_nginx_dns_plugin.*edge_nginx_certificate"):
        host.converge(acme_directory=authorities.add(http_port=free_port()))
    assert authorities.count("Added order") == 1
    assert host.ask(body={}, tls=False).status == 503
    assert host.engine.seen == []


def test_a_line_that_certbot_cannot_parse_is_not_shown(host, authorities):
    with pytest.raises(SparkedgeError, match="unrecognized arguments") as caught:
        host.converge(acme_directory=authorities.add(host.http), certbot_config="eab-hmac-kye = canary0123")
    assert "eab-hmac-kye" in str(caught.value) and "canary" not in str(caught.value)


@pytest.mark.parametrize("hook", ["nginx -c {} -s stop", "sh {}.stop"], ids=["named", "in a script"])
def test_a_standalone_certificate_is_adopted_without_the_hook_that_stops_nginx(host, authorities, monkeypatch, hook):
    """It has no e-mail address either, and is renewed by our own timer, as with a certbot from pip."""
    directory, trust = authorities.add(host.http), {**os.environ, "REQUESTS_CA_BUNDLE": authorities.chain}
    (host.nginx / "nginx.conf.stop").write_text(f"nginx -c {host.layout.config} -s stop")
    folders = ["--config-dir", host.layout.letsencrypt, "--work-dir", host.root, "--logs-dir", host.root]
    standalone = f"--standalone --http-01-address 127.0.0.1 --http-01-port {host.http} --server {directory} -d {DOMAIN}"
    options = ["-n", "--agree-tos", "--register-unsafely-without-email", "--pre-hook", hook.format(host.layout.config)]
    subprocess.run(["certbot", "certonly", *standalone.split(), *options, *folders], env=trust, check=True)
    monkeypatch.setattr(certbot, "renewal_timer", lambda layout: certbot.TIMERS[-1])
    host.values.update(acme_directory=directory, acme_email="")

    assert "loses: pre_hook" in str(host.converge()["warnings"])

    first = host.certificate()
    unit = (host.layout.units / "sparkedge-edge-certbot.service").read_text()
    renew = shlex.split(unit.partition("ExecStart=")[2].splitlines()[0])
    subprocess.run([*renew, "--force-renewal", "--no-random-sleep-on-renew"], env=trust, check=True)
    wait_for(lambda: host.certificate() != first)
    assert (authorities.count("Issued certificate"), host.converge()["warnings"]) == (2, [])


def test_staging_never_replaces_a_trusted_certificate(host, authorities):
    staging, production = authorities.add(host.http) + "?staging", authorities.add(host.http)
    host.values["acme_email"] = ""
    assert "No client trusts" in str(host.converge(acme_directory=staging)["warnings"])
    assert "no client trusts" in status(host.layout)["lines"][2]
    host.converge(acme_directory=production)
    trusted = host.certificate()

    result = host.converge(acme_directory=staging)

    assert "The live certificate stays" in str(result["warnings"]) and not result["changed"]
    assert (host.certificate(), authorities.count("Issued certificate")) == (trusted, 3)
    assert not host.converge(acme_directory=production)["changed"]


@pytest.mark.parametrize("example", [{"acme_email": "ops@example.com"}, {"domain": "inference.example.com"}])
def test_an_example_is_refused_in_the_preflight(host, example):
    with pytest.raises(SparkedgeError, match="still the example"):
        host.converge(check_mode=True, certificate="", certificate_key="", **example)
