import time
from dataclasses import dataclass
from typing import Any

import pytest

from lab.scenario import Client


@dataclass
class Edge:
    host: Any
    client: Client
    domain: str

    def sh(self, script):
        return self.host.check_output("sh -ec %s", script)

    def write(self, path, text):
        self.host.check_output("sh -c %s - %s %s", 'printf %s "$1" > "$2"', text, path)

    def chat(self, key=None, name=None, options=()):
        body = {"model": "chat", "messages": [{"role": "user", "content": "Hello"}], "max_tokens": 2}
        return self.client.request(f"https://{name or self.domain}/v1/chat/completions", body, key, options).status

    def page(self, site):
        return self.client.request(f"https://{site}.{self.domain}/", key="", options=["--insecure"]).body

    def serial(self):
        """Of the certificate on the wire."""
        return self.sh(f"openssl s_client -connect {self.domain}:443 </dev/null | openssl x509 -noout -serial")

    def renew(self):
        """Make the certificate due, run what the timer runs, and wait for a new one on the wire."""
        earlier, settings = self.serial(), f"/etc/letsencrypt/renewal/{self.domain}.conf"
        self.sh(f"sed -i '1i renew_before_expiry = 9999 days' {settings}; systemctl start certbot.service")
        self.sh(f"sed -i /^renew_before_expiry/d {settings}")
        deadline = time.monotonic() + 60
        while self.serial() == earlier:
            assert time.monotonic() < deadline, "the old certificate is still on the wire"
            time.sleep(1)


@pytest.fixture(scope="session")
def edges(machine, groups):
    return [Edge(machine(name), Client(name, groups["spark"][0]), f"{name}.lab.test") for name in groups["edge"]]


@pytest.fixture(scope="session")
def configure(play):
    """Run site.yml on both edges."""
    return lambda *arguments, **variables: play("site.yml", "--limit=edge", *arguments, **variables)


@pytest.fixture
def plain(edges, configure):
    """The inventory's own settings. Every other test's change stops the first key, the port or the trust working."""
    if any(edge.chat() != 200 for edge in edges):
        configure(edge_nginx_clients=[{"name": "default"}])


@pytest.fixture(autouse=True)
def other_sites_keep_serving(edges):
    yield
    for edge in edges:
        assert [edge.page(site) for site in ("shop", "www", "unknown")] == ["shop", "www", "shop"]
