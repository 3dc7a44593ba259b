"""Changing nginx on a host that serves other sites."""

import http.client
import os
import shutil
import socket
import ssl
from pathlib import Path

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._edge.site import network
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.site.nginx import Nginx
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.status import status
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.teardown import teardown
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from lab.system import free_port, wait_for
from tests.integration.edge.rig import DOMAIN, ENGINE_KEY, make_certificate

STALE = "# A placeholder\nupstream VLLM_backend { server 127.0.0.1:9; }\n"
ALICE = {"name": "alice", "key": "sk-Alice-0123456789"}


def refusal(host, **values):
    """The message of a run that must stop with nothing changed, in check mode as well."""
    before = host.files()
    for check_mode in (True, False):
        with pytest.raises(SparkedgeError) as caught:
            host.converge(check_mode, **values)
        assert host.files() == before
    return str(caught.value)


def test_check_mode_predicts_and_a_second_run_changes_nothing(host):
    before = set(host.root.rglob("*"))
    predicted = host.converge(check_mode=True, clients=[ALICE])
    assert not [path for path in set(host.root.rglob("*")) - before if "sparkedge" in str(path.relative_to(host.root))]
    assert predicted["changes"] == host.converge(clients=[ALICE])["changes"]
    assert predicted["changes"] == ["configure nginx", f"update {host.layout.keyring}"]
    assert DOMAIN in str(predicted["diff"])
    assert "Alice-0123" not in str(predicted) and ENGINE_KEY not in str(predicted)
    assert not host.converge(clients=[ALICE])["changed"]
    assert not host.converge(check_mode=True, clients=[ALICE])["changed"]
    holders = [path for path, text in host.files().items() if b"0123456789" in text]
    assert [path.stat().st_mode & 0o777 for path in holders] == [0o600] * 4


def test_a_stale_link_is_named_and_disabled_only_on_request(host):
    """vitodeploy/vito#468"""
    host.add_neighbour("blog")
    link = host.add_site("old", STALE)
    host.start()
    message = refusal(host)
    assert f"{host.nginx}/sites-available/old:2" in message and f"sudo rm {link}" in message
    assert host.ask("/", name="blog.test").text == "blog"
    result = host.converge(disable_stale_links=True)
    assert f"ln -s ../sites-available/old {link}" in str(result["warnings"])
    assert not link.is_symlink() and (host.nginx / "sites-available/old").read_text() == STALE
    assert (host.ask("/", name="blog.test").text, host.ask(body={}).status) == ("blog", 200)


def test_a_file_that_is_no_link_is_never_removed(host):
    (host.nginx / "conf.d/theirs.conf").write_text(STALE)
    assert "conf.d/theirs.conf:2" in refusal(host, disable_stale_links=True, take_over=True)


def test_a_copy_of_our_own_file_goes_by_itself(host):
    host.converge()
    copy = Path(shutil.copy(host.layout.entries[0], host.nginx / "conf.d/backup.conf"))
    assert host.converge()["changed"] and not copy.exists()
    assert host.run_nginx("-t").returncode == 0


def test_a_site_with_our_name_and_others_is_not_taken_over(host):
    host.add_site("both", f"server {{ listen 127.0.0.1:{host.http}; server_name shop.test {DOMAIN.upper()}; }}")
    assert f"server name {DOMAIN}" in refusal(host, take_over=True, disable_stale_links=True)


def test_a_fault_in_another_site_stops_the_run_with_its_place(host):
    host.add_site("typo", "server { lisen 80; }")
    assert f'"lisen" in {host.nginx}/sites-enabled/typo:1' in refusal(host)


def test_another_program_on_the_port_is_named(host):
    """tailscale/tailscale#12651"""
    with socket.create_server(("127.0.0.1", host.https)):
        assert f"(pid {os.getpid()}) holds 127.0.0.1:{host.https}" in refusal(host)


def test_a_port_taken_after_the_check_undoes_the_change(host, monkeypatch):
    host.converge()
    before, port, rehearse = host.files(), free_port(), Nginx.rehearse
    with socket.socket() as rival:

        def rehearse_then_lose_the_port(*arguments):
            rehearse(*arguments)
            rival.bind(("127.0.0.1", port))
            rival.listen()

        monkeypatch.setattr(Nginx, "rehearse", rehearse_then_lose_the_port)
        with pytest.raises(SparkedgeError, match=r"(?s)Address already in use.*earlier configuration is back"):
            host.converge(https_port=port)
    assert (host.files(), host.ask(body={}).status) == (before, 200)


@pytest.mark.parametrize("wrong", ["servers", "engine_key"])
def test_a_change_that_loses_the_engine_is_undone(host, wrong):
    host.converge()
    before = host.files()
    nowhere = [{"name": "chat", "servers": [f"127.0.0.1:{free_port()}"]}]
    with pytest.raises(SparkedgeError, match="earlier configuration is back"):
        host.converge(**({"backends": nowhere} if wrong == "servers" else {"engine_key": "sk-wrong-0123456789"}))
    assert (host.files(), host.ask(body={}).status) == (before, 200)


def test_a_key_is_revoked_even_while_the_engine_is_down(host):
    host.converge()
    host.engine.stop()
    with pytest.raises(SparkedgeError, match=f"reaches no engine at {host.engine.address}"):
        host.converge(clients=[ALICE])
    assert host.ask(body={}).status == 401
    assert status(host.layout)["serving"] is False


def test_nginx_could_start_after_every_single_step(host, monkeypatch):
    host.add_site("old", STALE)
    host.add_site(
        "user", f"server {{ listen 127.0.0.1:{host.http}; location / {{ proxy_pass http://vllm_backend; }} }}"
    )
    host.start()
    verdicts = []

    def watched(step):
        def run(*arguments, **options):
            step(*arguments, **options)
            verdicts.append(host.run_nginx("-t", "-q").returncode)

        return run

    for name in ("replace", "unlink"):
        monkeypatch.setattr(os, name, watched(getattr(os, name)))
    host.converge(disable_stale_links=True, worker_connections=1000)
    chain, key = (Path(path).read_text() for path in make_certificate(host.root / "other", DOMAIN))
    host.converge(clients=[{**ALICE, "models": ["chat"]}], certificate=chain, certificate_key=key)
    assert len(verdicts) > 20 and set(verdicts) == {0}


def test_a_run_that_died_before_its_reload_is_finished_by_the_next(host, monkeypatch):
    def die(_):
        raise KeyboardInterrupt

    host.converge()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Nginx, "reload", die)
        host.converge(clients=[ALICE])
    assert host.ask(body={}).status == 200
    assert "reload nginx" in host.converge(clients=[ALICE])["changes"]
    assert host.ask(body={}).status == 401


def test_unknown_names_stay_with_the_site_that_had_them(host):
    host.add_neighbour("www")
    host.converge()
    assert [host.ask("/", name="unknown.test", tls=tls).text for tls in (True, False)] == ["www", "www"]


def test_alone_on_a_host_the_api_answers_only_to_its_name(host):
    host.converge()
    with pytest.raises(ssl.SSLError):
        host.ask(name="unknown.test")
    with pytest.raises(http.client.RemoteDisconnected):
        host.ask(name="unknown.test", tls=False)


def test_a_site_that_sorts_after_ours_keeps_its_default_place(host):
    host.add_neighbour("zzzz")
    assert "Add default_server" in refusal(host)


def test_a_long_name_needs_no_change_to_the_name_hash(host):
    host.add_neighbour("blog")
    name = f"{'x' * 63}.edge.test"
    host.converge(domain=f"HTTPS://{name.upper()}/")
    assert host.ask(body={}, name=name).status == 200


def test_a_host_without_sites_enabled(host):
    config = host.layout.config
    config.write_text(config.read_text().replace("include sites-enabled/*;", ""))
    host.converge()
    assert host.layout.entries[1].exists() and host.ask(body={}).status == 200


def test_only_the_chosen_address_serves(host):
    host.add_neighbour("blog")
    host.converge(listen_addresses="127.0.0.2")
    assert host.ask(body={}, address="127.0.0.2").status == 200
    assert host.ask(body={}).text == "blog"


def test_a_pinned_name_survives_its_resolver(host, monkeypatch):
    backends = [{"name": "chat", "servers": [f"Spark.local:{host.engine.port}"]}]
    answers = []
    monkeypatch.setattr(network, "resolve", lambda name: answers)
    assert "cannot resolve spark.local" in refusal(host, backends=backends)
    answers.append("127.0.0.1")
    host.converge(backends=backends)
    answers.clear()
    result = host.converge(backends=backends)
    assert not result["changed"] and "stays pinned to 127.0.0.1" in str(result["warnings"])


def test_global_limits_are_raised_and_never_lowered(host):
    assert host.converge(worker_connections=1000)["changed"]
    raised = host.layout.config.read_text()
    assert "worker_connections 1000;" in raised and "worker_rlimit_nofile 2000;" in raised
    assert "# worker_connections 1;" in raised
    assert not host.converge(worker_connections=800)["changed"]


def test_a_supplied_certificate_is_judged_first(host):
    other_chain, other_key = make_certificate(host.root / "other", "other.test")
    assert "not a pair" in refusal(host, certificate_key=other_key)
    assert f"is for other.test, not for {DOMAIN}" in refusal(host, certificate=other_chain, certificate_key=other_key)
    assert "Cannot read" in refusal(host, certificate=str(host.root / "missing.pem"))


def test_a_replaced_certificate_file_reaches_the_wire(host):
    host.converge()
    first = host.certificate()
    make_certificate(host.root / "tls", DOMAIN)
    assert status(host.layout)["serving"] is False
    assert host.converge()["changes"] == ["reload nginx"]
    assert host.certificate() != first
    assert (status(host.layout)["serving"], status(host.layout)["certificate_days"]) == (True, 29)


def test_a_certificate_that_is_running_out_is_a_problem(host):
    assert host.converge()["warnings"] == status(host.layout)["problems"] == []
    make_certificate(host.root / "tls", DOMAIN, days=4)
    assert "expires in 3 days" in str(host.converge()["warnings"])
    assert status(host.layout)["serving"] and "expires in 3 days" in status(host.layout)["problems"][0]


def test_teardown_leaves_the_host_as_it_was(host):
    host.add_neighbour("blog")
    before = host.files()
    host.converge()
    assert teardown(host.layout, False, check_mode=True)["changed"] and host.ask(body={}).json()
    assert teardown(host.layout, False, check_mode=False, remove_keys=True)["changed"]
    assert (host.files(), host.ask(body={}).text, host.layout.state.exists()) == (before, "blog", False)
    assert not teardown(host.layout, False, check_mode=False)["changed"]
    assert status(host.layout)["lines"] == ["The edge is not set up."]


@pytest.mark.skipif(not network.can_bind("::1"), reason="this machine has no IPv6")
def test_ipv6(host):
    host.converge(listen_addresses=["[::1]", "127.0.0.1"])
    assert host.ask(body={}, address="::1").json()["headers"]["X-Real-IP"] == "::1"


@pytest.mark.parametrize("key", [ENGINE_KEY, """sk-$a\\n\\"b'c#;{0123456789}"""])
def test_a_key_is_revoked_while_no_engine_answers(host, second_engine, key):
    host.engine.key = second_engine.key = key
    backends = [*host.values["backends"], {"name": "b", "served_names": ["bee"], "servers": [second_engine.address]}]
    bob = {"name": "bob", "key": "sk-Bob-0123456789", "models": ["bee"]}
    host.converge(backends=backends, engine_key=key, clients=[ALICE, bob])
    blind = {"backends": [], "engine_key": "", "keep_backends": "yes"}
    asked = len(host.engine.seen), len(second_engine.seen)

    assert not host.converge(**blind, clients=[ALICE, bob])["changed"]
    assert host.converge(**blind, clients=[bob])["summary"]["models"] == ["chat", "b"]

    assert (len(host.engine.seen), len(second_engine.seen)) == asked
    wait_for(lambda: host.ask(body={}, key=ALICE["key"]).status == 401)
    assert host.ask(body={"model": "bee"}, key=bob["key"]).json()["engine"] == second_engine.port


def test_a_new_edge_has_no_engines_to_keep(host):
    with pytest.raises(SparkedgeError, match="check that the Sparks answer"):
        host.converge(backends=[], keep_backends=True)
    assert host.converge(keep_backends=True)["summary"]["models"] == ["chat"]
