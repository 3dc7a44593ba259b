"""Which of a Spark's addresses another host reaches, and from which address of its own."""

from __future__ import annotations

import re
from collections.abc import Sequence
from ipaddress import ip_address, ip_interface

from ..._shared.errors import SparkedgeError
from ..._shared.routing import route_to
from ..host.links import default_route_interfaces, read_addresses

VIRTUAL = re.compile(r"lo$|docker|br-[0-9a-f]{12}$|veth|virbr")


def own_addresses() -> list[str]:
    """With their prefix lengths, the one with the default route first."""
    first = default_route_interfaces()
    by_interface = sorted(read_addresses().items(), key=lambda item: item[0] not in first)
    return [address for name, addresses in by_interface if not VIRTUAL.match(name) for address in addresses]


def find_route(candidates: Sequence[str]) -> dict[str, str]:
    """The first candidate on one of this host's own networks, else the first that has a route."""
    routes = [route for route in map(_route, candidates) if route]
    if not routes:
        raise SparkedgeError(
            f"This host has no route to the Spark at {', '.join(candidates)}. "
            "Set spark_vllm_address to an IPv4 address, or a name, by which this host reaches it."
        )
    address, source, _ = min(routes, key=lambda route: not route[2])
    return {"address": address, "source": source}


def _route(candidate: str) -> tuple[str, str, bool] | None:
    name, _, prefix = candidate.strip().partition("/")
    if not (route := route_to(name)):
        return None
    address, source = route
    return address, source, ip_address(source) in ip_interface(f"{address}/{prefix or 32}").network
