"""The edge's own authority: what it may vouch for, when it changes, and how clients come to trust it."""

import os
import re
import ssl
import subprocess

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._edge.clients.handover import sheets
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.teardown import teardown
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.tls import authority
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from lab import agents


@pytest.fixture
def lan(host, monkeypatch):
    monkeypatch.setattr("socket.gethostname", lambda: "spark")
    host.values.update(tls="local", certificate="", certificate_key="", domain="")
    return host


@pytest.fixture
def upgraded(lan):
    """With an authority as release 0.2.0 made it, for one name and one address."""
    limits = "permitted;DNS:spark.local,permitted;IP:127.0.0.1/255.255.255.255"
    lan.layout.state.mkdir(parents=True)
    lan.layout.authority_with_key.write_text(
        authority._issue("sparkedge authority 0a0b0c0d", 3650, authority._MAY_SIGN + limits)
    )
    return lan


def trusts(host, certificate, name, address="127.0.0.1"):
    """By a handshake with the strictest checks and no other authority."""
    context = ssl.create_default_context(cadata=certificate)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    try:
        context.wrap_socket(host.connect(tls=False, address=address, port=host.https), server_hostname=name).close()
    except ssl.SSLCertVerificationError:
        return False
    return True


def limits_of(certificate):
    command = ["openssl", "x509", "-noout", "-ext", "nameConstraints"]
    return re.findall(r"(?:DNS|IP):\S+", subprocess.check_output(command, input=certificate, text=True))


def sheet_of(host):
    return sheets(host.layout, ["default"])["default"]


def requested(message):
    return re.search(r"edge_nginx_replace_authority=(\w+)", str(message))[1]


@pytest.mark.parametrize("own", ["ai.example.test", "10.0.0.5"])
def test_it_can_vouch_for_no_other_site(own):
    signer = authority._authority([own])
    names = [own, "spark.local", "localhost", "example.test", "bank.test", "local.test"]
    assert [name for name in names if authority.can_vouch(signer, [name])] == names[:3]


def test_a_new_address_or_host_name_breaks_no_client(lan, monkeypatch):
    lan.converge()
    trusted = lan.layout.authority.read_text()
    monkeypatch.setattr("socket.gethostname", lambda: "renamed")
    assert "trust" not in str(lan.converge(listen_addresses=["127.0.0.2"])["warnings"])
    assert all(trusts(lan, trusted, name, "127.0.0.2") for name in ("127.0.0.2", "renamed.local"))


def test_it_is_replaced_only_on_request_and_then_once(lan):
    lan.converge()
    trusted = lan.layout.authority.read_text()
    teardown(lan.layout, remove_certificates=False, check_mode=False)
    lan.converge()
    for mistake in ({"replace_authority": "true"}, {"extra_domains": "ai.example.test"}):
        with pytest.raises(SparkedgeError) as refusal:
            lan.converge(**mistake)
    wanted = {"extra_domains": "ai.example.test", "replace_authority": requested(refusal.value)}
    with pytest.raises(SparkedgeError, match="earlier configuration is back"):
        lan.converge(**wanted, engine_key="sk-wrong-0123456789")
    assert lan.layout.authority.read_text() == trusted and trusts(lan, trusted, "spark.local")

    for check_mode in (True, False):
        assert "until they trust" in str(lan.converge(check_mode, **wanted)["warnings"])
    assert trusts(lan, lan.layout.authority.read_text(), "ai.example.test") and not trusts(lan, trusted, "spark.local")
    assert not lan.converge(**wanted)["changed"]


def test_one_that_is_running_out_stays_and_the_run_says_how_to_replace_it(lan, monkeypatch):
    monkeypatch.setattr(authority, "AUTHORITY_DAYS", 5)
    lan.converge()
    again = lan.converge()
    assert not again["changed"] and requested(again["warnings"]) == authority.identifier(authority.stored(lan.layout))


@pytest.mark.parametrize("keep", [None, 0, 400], ids=["missing", "empty", "cut short"])
def test_damage_never_brings_a_new_one(lan, keep):
    def damage(path):
        path.unlink() if keep is None else os.truncate(path, keep)

    lan.converge()
    trusted = lan.layout.authority.read_text()
    damage(lan.layout.authority)
    damage(lan.layout.local_certificate)
    lan.converge()
    damage(lan.layout.authority_with_key)
    damage(lan.layout.ledger)  # which has its copy
    with pytest.raises(SparkedgeError, match=r"ca-with-key\.pem is missing or damaged.*restore\.yml") as refusal:
        lan.converge()
    assert trusts(lan, trusted, "spark.local") and trusted in sheet_of(lan)
    assert "until they trust" in str(lan.converge(replace_authority=requested(refusal.value))["warnings"])


def test_one_of_the_last_release_serves_its_clients_and_opencode(upgraded):
    """opencode refuses an authority that is limited to addresses. The scenario `agents` runs it."""
    old = authority.first_certificate(upgraded.layout.authority_with_key.read_text())
    upgraded.converge()
    handed_over = authority.first_certificate(sheet_of(upgraded))
    assert upgraded.layout.authority.read_text() == old and limits_of(handed_over) == ["DNS:spark.local"]
    assert all(trusts(upgraded, each, name) for each in (old, handed_over) for name in ("127.0.0.1", "spark.local"))


def test_one_of_the_last_release_goes_on_by_name_after_a_new_lease(upgraded):
    upgraded.converge()
    trusted = upgraded.layout.authority.read_text()
    result = upgraded.converge(listen_addresses=["127.0.0.2"])
    assert result["summary"]["url"] == f"https://spark.local:{upgraded.https}/v1"
    assert "but not as 127.0.0.2" in str(result["warnings"]) and requested(result["warnings"]) == "0a0b0c0d"
    assert trusts(upgraded, trusted, "spark.local", "127.0.0.2")


def test_the_printed_trust_keeps_the_public_authorities_and_holds_in_any_folder(lan, tmp_path_factory):
    lan.converge()
    home = tmp_path_factory.mktemp("a home")
    lines = agents.set_up(sheet_of(lan), "OpenAI SDK")
    script = f"""{lines}\n{lines}\ncd /
        curl -fsS https://localhost:{lan.https}/health >/dev/null
        /usr/bin/python3 -c 'import ssl; print(len(ssl.create_default_context().get_ca_certs()))'
    """
    count = subprocess.check_output(["sh", "-euc", script], cwd=home, env={"HOME": home, "PATH": "/usr/bin"})
    assert int(count) == len(ssl.create_default_context(cafile="/etc/ssl/certs/ca-certificates.crt").get_ca_certs()) + 1


def test_another_site_on_the_port_keeps_localhost(lan):
    lan.add_neighbour("blog")
    lan.converge(domain="spark.local")
    assert lan.ask("/", name="localhost").text == "blog"


@pytest.mark.parametrize("told", [{"max_model_len": 32768}, {}], ids=["as the edge was told", "as the engine says"])
def test_a_sheet_gives_each_agent_the_context(lan, told):
    lan.converge(backends=[{"name": "chat", "servers": [lan.engine.address], **told}])
    lan.engine.answer = None if told else lambda *_: (200, b'{"data": [{"max_model_len": 32768}]}')
    wanted = ["MAX_CONTEXT_TOKENS=32768", "MAX_OUTPUT_TOKENS=8192", "context_window = 32768", '"output": 8192']
    assert [text for text in wanted if text not in sheet_of(lan)] == []
