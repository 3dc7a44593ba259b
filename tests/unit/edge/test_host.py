import socket
import subprocess
import time
from contextlib import nullcontext

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._edge import packages
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.site import neighbours, network
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.site.certificates import Certificate
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.site.layout import Layout
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.tls import certbot
from ansible_collections.sparkedge.inference.plugins.module_utils._shared import ufw
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError

UFW = """Status: active
Logging: on (low)
Default: deny (incoming), allow (outgoing), disabled (routed)
New profiles: skip

To                         Action      From
--                         ------      ----
22/tcp                     LIMIT IN    Anywhere
"""


@pytest.mark.parametrize(
    ("rules", "blocked"),
    [
        ("", True),
        ("443                        ALLOW IN    Anywhere", False),
        ("80,443/tcp (Nginx Full)    ALLOW IN    Anywhere                   # web", False),
        ("400:500/tcp on eth0        ALLOW IN    Anywhere", False),
        ("192.0.2.1 443/tcp          ALLOW IN    198.51.100.0/24", False),
        ("Anywhere on eth0           ALLOW IN    Anywhere", False),
        ("Anywhere                   ALLOW IN    10.0.0.0/8", True),
        ("443/udp                    ALLOW IN    Anywhere", True),
        ("4430/tcp                   ALLOW IN    Anywhere", True),
        ("443/tcp                    ALLOW OUT   Anywhere", True),
        ("443                        DENY IN     Anywhere\n443                        ALLOW IN    Anywhere", True),
    ],
)
def test_ufw_rules(rules, blocked):
    assert ufw.blocks(UFW + rules + "\n", 443) is blocked


def test_ufw_defaults():
    assert not ufw.blocks("Status: inactive\n", 443)
    assert not ufw.blocks(UFW, 8000, "out")
    assert ufw.blocks(UFW.replace("allow (outgoing)", "deny (outgoing)"), 8000, "out")


def test_no_ipv6_socket_on_a_host_without_ipv6():
    """geerlingguy/ansible-role-nginx#183"""
    assert neighbours.addresses([], [], has_ipv6=False) == ["0.0.0.0"]
    assert neighbours.addresses([], [], has_ipv6=True) == ["0.0.0.0", "::"]


@pytest.mark.parametrize(
    ("chosen", "theirs", "ours"),
    [
        (["192.0.2.1"], [], ["192.0.2.1"]),
        (["192.0.2.1"], ["0.0.0.0"], ["0.0.0.0"]),
        (["192.0.2.1"], ["0.0.0.0", "192.0.2.1"], ["192.0.2.1"]),
        (["192.0.2.1"], ["::"], ["192.0.2.1"]),
        ([], ["0.0.0.0", "192.0.2.1"], ["0.0.0.0", "192.0.2.1"]),
    ],
)
def test_listening_takes_no_address_from_another_site(chosen, theirs, ours):
    assert neighbours.addresses(chosen, theirs, has_ipv6=False) == ours


def test_a_local_name_falls_back_to_avahi(monkeypatch):
    def unknown(*arguments, **options):
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    answer = subprocess.CompletedProcess([], 0, "spark.local\t192.168.0.50\n", "")
    monkeypatch.setattr(network, "attempt", lambda *arguments, **options: answer)
    assert (network.resolve("spark.local"), network.resolve("spark.lan")) == (["192.168.0.50"], [])


def test_a_pin_moves_only_when_its_address_is_gone(monkeypatch):
    monkeypatch.setattr(network, "resolve", lambda name: ["10.0.0.1", "10.0.0.2"])
    assert network.pin(["spark"], {"spark": "10.0.0.2"}, False)[0] == {"spark": "10.0.0.2"}
    assert network.pin(["spark"], {"spark": "10.0.0.9"}, False)[0] == {"spark": "10.0.0.1"}


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """A host with no programs but the shell scripts that a test adds."""

    def add(name, script):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(certbot, "OTHER_FOLDERS", [str(tmp_path / "snap")])
    return add


@pytest.mark.parametrize(
    ("release", "candidate", "refused"),
    [
        ("jammy", "1.18.0-6ubuntu14.6", True),
        ("jammy", "(none)", True),
        ("jammy", "1.28.0-1~jammy", False),
        ("noble", "(none)", False),
    ],
)
def test_a_bare_host_is_judged_by_the_nginx_that_it_would_get(
    programs, tmp_path, monkeypatch, release, candidate, refused
):
    programs("apt-cache", f"echo '  Candidate: {candidate}'")
    (tmp_path / "os-release").write_text(f"ID=ubuntu\nVERSION_CODENAME={release}\n")
    monkeypatch.setattr(packages, "OS_RELEASE", tmp_path / "os-release")
    with pytest.raises(SparkedgeError, match=r"older than 1\.20") if refused else nullcontext():
        packages.refuse_old_nginx()


@pytest.mark.parametrize(
    ("apt", "snap", "timer"),
    [
        ("disabled", "not-found", "certbot.timer"),
        ("disabled", "enabled", "snap.certbot.renew.timer"),
        ("masked", "", "sparkedge-edge-certbot.timer"),
    ],
)
def test_the_certbot_that_is_there_gets_a_timer(programs, tmp_path, apt, snap, timer):
    programs("snap/certbot", "")
    programs("systemctl", f"case $2 in snap*) echo {snap};; *) echo {apt};; esac")
    assert (certbot.program(), certbot.renewal_timer(Layout())) == (str(tmp_path / "snap/certbot"), timer)
    with pytest.raises(SparkedgeError, match="Install certbot-dns-ovh beside it"):
        packages._dns_packages("dns-ovh")


@pytest.mark.parametrize(("lifetime", "left", "overdue"), [(90, 3, True), (90, 20, False), (6, 3, False), (6, 1, True)])
def test_when_a_renewal_is_overdue(lifetime, left, overdue):
    end = time.time() + left * 86400
    assert Certificate(frozenset(), end - lifetime * 86400, end).is_running_out(is_renewed=True) is overdue
