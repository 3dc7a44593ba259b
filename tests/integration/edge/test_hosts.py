"""The edge on hosts unlike the lab's: with public addresses, large pages, or an nginx that serves nothing else."""

import hashlib
import mmap
import os
import re
from contextlib import ExitStack

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._edge.site import network
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError

PUBLIC = "203.0.113.5"  # Check mode sends nothing to it.
KEYS = [
    {"name": name, "key": f"sk-{name}-0123456789abcdef", "requests_per_minute": 9, "max_streams": 9} for name in "ab"
]


@pytest.fixture
def look(host, monkeypatch):
    """Check mode, for an engine whose name resolves to these addresses."""

    host.start()

    def look(*addresses, **values):
        monkeypatch.setattr(network, "resolve", lambda name: list(addresses))
        return host.converge(check_mode=True, backends=[{"name": "chat", "servers": ["spark.test:8000"]}], **values)

    return look


@pytest.mark.parametrize("address", [PUBLIC, f"::ffff:{PUBLIC}", "2001:db8::5"])
def test_plain_http_goes_to_a_public_address_only_on_request(look, address):
    with pytest.raises(SparkedgeError, match=f"spark.test resolves to {address}.*edge_nginx_allow_public_engines"):
        look(address)
    assert address in str(look(address, allow_public_engines="yes")["diff"])


@pytest.mark.parametrize("address", ["10.0.0.5", "172.31.0.5", "100.101.102.103", "169.254.7.7", "fd7a:115c:a1e0::5"])
def test_of_a_names_addresses_the_private_one_is_taken(look, address):
    diff = str(look(PUBLIC, address)["diff"])
    assert address in diff and PUBLIC not in diff


def test_the_edges_own_public_address_is_not_left(look, monkeypatch):
    monkeypatch.setattr(network, "can_bind", lambda address, port=0: ":" not in address)
    assert PUBLIC in str(look(PUBLIC)["diff"])


def test_the_zones_have_enough_pages_where_those_are_64_kb(host):
    """nginx counts a zone in pages, so one that is as much smaller as this kernel's pages are stands for it."""
    host.converge(clients=KEYS)
    for path in host.layout.live_folder().glob("*.conf"):
        zone = r"(zone[ =]\w+[ :])(\d+)k"
        path.write_text(re.sub(zone, lambda m: f"{m[1]}{int(m[2]) * mmap.PAGESIZE // 64}", path.read_text()))
    assert "2048k" not in host.run_nginx("-T").stdout
    assert host.run_nginx("-t").returncode == 0


@pytest.fixture
def packaged(host, monkeypatch):
    """dpkg knows nginx.conf as it is now."""
    program = host.root / "dpkg-query"
    digest = hashlib.md5(host.layout.config.read_bytes()).hexdigest()
    program.write_text(f"#!/bin/sh\necho ' {host.layout.config} {digest}'\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{host.root}:{os.environ['PATH']}")
    return host


def test_an_nginx_that_is_only_ours_holds_400_streams_on_one_worker(packaged):
    packaged.converge()
    assert not packaged.converge()["changed"]
    with ExitStack() as stack:
        assert {stack.enter_context(packaged.open(body={"act": "stream"})).status for _ in range(400)} == {200}


@pytest.mark.parametrize("is_shared", [True, False], ids=["another site", "edited"])
def test_any_other_nginx_keeps_its_limits(packaged, is_shared):
    if is_shared:
        packaged.add_neighbour("blog")
    else:
        packaged.layout.config.write_text(packaged.layout.config.read_text() + "# mine\n")
    before = packaged.layout.config.read_text()
    packaged.converge()
    assert packaged.layout.config.read_text() == before
