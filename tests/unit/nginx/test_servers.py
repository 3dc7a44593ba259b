import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._edge.reader import servers
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.reader.tree import load
from tests.unit.nginx.trees import write_tree


@pytest.fixture
def read(tmp_path):
    return lambda text: servers.http_servers(load(write_tree(tmp_path, {"conf.d/a.conf": text})))


@pytest.mark.parametrize(
    ("line", "address", "port"),
    [
        ("", "0.0.0.0", 80),
        ("listen 443 ssl;", "0.0.0.0", 443),
        ("listen *:8080;", "0.0.0.0", 8080),
        ("listen 192.0.2.1;", "192.0.2.1", 80),
        ("listen [::]:443;", "::", 443),
        ("listen [2001:DB8:0::1];", "2001:db8::1", 80),
        ("listen Localhost:81;", "localhost", 81),
        ("listen unix:/run/a.sock;", "unix:/run/a.sock", 0),
    ],
)
def test_listen(read, line, address, port):
    ((listen,),) = (server.listens for server in read(f"server {{ {line} }}"))
    assert (listen.address, listen.port, listen.ssl) == (address, port, "ssl" in line)


def test_certificates_are_inherited(read):
    found = read("server { } server { ssl_certificate own; } ssl_certificate shared; ssl_certificate_key key;")
    assert [(server.certificates, server.certificate_keys) for server in found] == [
        (["shared"], ["key"]),
        (["own"], ["key"]),
    ]


def test_the_default_server_is_the_one_that_asks_or_else_the_first(read):
    first, second, _ = found = read(
        "server { listen 80; listen 443; } server { listen 443 default_server; listen 80; } server { listen 443; }"
    )
    assert servers.default_servers(found) == {("0.0.0.0", 80): first, ("0.0.0.0", 443): second}


def test_names_clash_on_the_same_address_and_port_only(read):
    found = read(
        "server { server_name .Example.test ~^a; } server { server_name example.test ~^a; }"
        "server { listen 81; server_name example.test; } server { listen 192.0.2.1; server_name example.test; }"
    )
    assert servers.name_clashes(found) == [("example.test", "0.0.0.0", 80, found[:2])]
