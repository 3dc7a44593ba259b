"""The lab's networks, and the hosts that can be on them."""

from __future__ import annotations

from dataclasses import dataclass

from lab.system import LabError

LABEL = "sparkedge-lab"
PUBLIC_DOMAIN = "lab.test"
INTRANET_DOMAIN = "lab.internal"
REGISTRY = f"mirror.{INTRANET_DOMAIN}:5000"
USER = "admin"


@dataclass(frozen=True)
class Network:
    name: str
    prefix: str
    interface: str

    @property
    def subnet(self) -> str:
        return f"{self.prefix}.0/24"


PUBLIC = Network("public", "198.51.100", "wan0")
INTRANET = Network("intranet", "10.77.0", "lan0")
FABRIC = Network("fabric", "10.77.1", "fabric0")
NETWORKS = (PUBLIC, INTRANET, FABRIC)


@dataclass(frozen=True)
class Host:
    """`number` ends its address on every network, and the first network has its default route."""

    name: str
    image: str
    number: int
    networks: tuple[Network, ...]
    gb10: bool = False  # whether it has the simulated GPU and memory of lab/gb10
    containerd_store: bool = False  # whether its Docker keeps images there, and not in overlay2

    @property
    def container(self) -> str:
        return f"{LABEL}-{self.name}"

    @property
    def public_name(self) -> str:
        return f"{self.name}.{PUBLIC_DOMAIN}"

    def address(self, network: Network = INTRANET) -> str:
        return f"{network.prefix}.{self.number}"


MIRROR = Host("mirror", "services", 2, (INTRANET, PUBLIC))
CA = Host("ca", "services", 3, (PUBLIC,))
CLIENT = Host("client", "debian13", 4, (PUBLIC,))
SERVICES = (MIRROR, CA, CLIENT)
# It has the coding agents, which are fetched only when it starts.
LAPTOP = Host("laptop", "debian13", 5, (PUBLIC,))

HOSTS = {
    host.name: host
    for host in (
        *SERVICES,
        LAPTOP,
        Host("neighbour", "debian13", 30, (INTRANET,)),
        *(Host(f"spark{n}", "spark", 10 + n, (INTRANET, FABRIC)) for n in range(1, 10)),
        *(Host(f"edge{n}", "debian12" if n == 4 else "debian13", 20 + n, (PUBLIC, INTRANET)) for n in range(1, 10)),
        # One machine that is both the Spark and the edge.
        Host("solo", "spark", 31, (PUBLIC, INTRANET)),
        Host("gb10a", "spark", 41, (INTRANET, FABRIC), gb10=True),
        Host("gb10b", "spark", 42, (INTRANET, FABRIC), gb10=True, containerd_store=True),
        Host("gb10c", "spark", 43, (INTRANET, FABRIC), gb10=True),
    )
}


def host_named(name: str) -> Host:
    if name not in HOSTS:
        raise LabError(f"the lab has no host {name!r}; it knows {', '.join(HOSTS)}")
    return HOSTS[name]


def dns_records() -> str:
    """dnsmasq's settings. What they leave open in the public domain, TXT records above all, is the CA host's."""
    lines = [f"local=/{INTRANET_DOMAIN}/", f"server=/{PUBLIC_DOMAIN}/{CA.address(PUBLIC)}#8053"]
    for host in HOSTS.values():
        if INTRANET in host.networks:
            lines.append(f"host-record={host.name}.{INTRANET_DOMAIN},{host.address(INTRANET)}")
        if PUBLIC in host.networks:
            lines.append(f"address=/{host.public_name}/{host.address(PUBLIC)}")
    return "\n".join(lines) + "\n"
