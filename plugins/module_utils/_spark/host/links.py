"""A host's network interfaces and the RoCE devices behind them, from sysfs and iproute2."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from ipaddress import IPv4Interface
from pathlib import Path

from ..._shared.process import run


@dataclass(frozen=True)
class Link:
    name: str
    addresses: tuple[IPv4Interface, ...]
    mtu: int
    up: bool
    roce_device: str | None
    roce_active: bool
    # A Spark's QSFP port appears twice, as the same PCI function in two domains. The two share this value.
    socket: str


def read_addresses() -> dict[str, list[str]]:
    """Each interface's IPv4 addresses with their prefix lengths."""
    return {
        entry["ifname"]: [f"{address['local']}/{address['prefixlen']}" for address in entry.get("addr_info", ())]
        for entry in json.loads(run("ip", "-json", "-4", "address", "show"))
        if "ifname" in entry
    }


def read_links(addresses: Mapping[str, list[str]], root: Path = Path("/")) -> list[Link]:
    """Every interface. Of a port's two, the one in the first PCI domain comes first."""
    roce = {net.name: net.parents[2] for net in (root / "sys/class/infiniband").glob("*/device/net/*")}
    links = []
    for mtu in (root / "sys/class/net").glob("*/mtu"):
        name = mtu.parent.name
        device = roce.get(name)
        assigned = map(IPv4Interface, addresses.get(name, ()))
        links.append(
            Link(
                name=name,
                # An address that the host gave itself can change at any boot, so any other is preferred.
                addresses=tuple(sorted(assigned, key=lambda address: address.is_link_local)),
                mtu=int(_read(mtu) or 0),
                up=_read(mtu.with_name("carrier")) == "1",
                roce_device=device.name if device else None,
                roce_active=device is not None and _read(device / "ports/1/state").endswith(": ACTIVE"),
                socket=(device / "device").resolve().name.split(":", 1)[-1] if device else name,
            )
        )
    return sorted(links, key=lambda link: link.name.casefold())


def default_route_interfaces(root: Path = Path("/")) -> set[str]:
    routes = (line.split() for line in _read(root / "proc/net/route").splitlines())
    return {route[0] for route in routes if route[1] == route[7] == "00000000"}


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8").strip()
    except OSError:  # The kernel refuses to give the carrier of an interface that is switched off.
        return ""
