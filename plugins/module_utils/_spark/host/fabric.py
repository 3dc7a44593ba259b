"""The link over which one host talks to the other ranks of a model, and the settings that keep traffic on it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any

from ..._shared.coerce import suggest
from ..._shared.errors import SparkedgeError
from ..._shared.meminfo import read_meminfo
from .faults import broken_rdma
from .links import Link

FABRIC_MTU = 9000


@dataclass(frozen=True)
class Twin:
    """The other half of a QSFP port."""

    interface: str
    address: str
    mtu: int


@dataclass(frozen=True)
class Fabric:
    interface: str
    address: str | None
    network: str | None
    mtu: int
    link_up: bool
    roce_devices: list[str]
    why_tcp: str | None
    twins: list[Twin]
    env: dict[str, str]
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def from_wire(cls, result: Mapping[str, Any]) -> Fabric:
        """From spark_fabric's result. Ansible has shown its warnings, and added keys of its own."""
        known = {one.name: result[one.name] for one in fields(cls) if one.name not in ("twins", "warnings")}
        return cls(**known, twins=[Twin(**twin) for twin in result["twins"]])


def choose_port(links: Sequence[Link], interface: str | None = None, address: str | None = None) -> list[Link]:
    """The chosen interface, then its twin on the same QSFP port. With no hint, the RoCE port that is most ready."""
    if interface:
        candidates = [link for link in links if link.name == interface]
        if not candidates:
            names = [link.name for link in links]
            raise SparkedgeError(
                f"This host has no interface '{interface}'.{suggest(interface, names)} It has: {', '.join(names)}."
            )
    else:
        candidates = [link for link in links if address or link.roce_device]
    if address:
        wanted = _parse_address(address)
        candidates = [link for link in candidates if any(own.ip == wanted for own in link.addresses)]
        if not candidates:
            held = ", ".join(f"{own.ip} on {link.name}" for link in links for own in link.addresses)
            raise SparkedgeError(f"{interface or 'This host'} does not have the address {wanted}. There are: {held}.")
    if not candidates:
        raise SparkedgeError(
            "This host has no RoCE device. A Spark shows its ConnectX-7 in /sys/class/infiniband: check the QSFP "
            "cable. To use an ordinary network over TCP, name its interface or this host's address on it."
        )
    chosen = max(candidates, key=lambda link: (link.up, bool(link.addresses)))
    return [chosen, *(link for link in links if link.socket == chosen.socket and link is not chosen)]


def describe_port(port: Sequence[Link], address: str | None = None, root: Path = Path("/")) -> Fabric:
    main = port[0]
    own = next((own for own in main.addresses if not address or own.ip == _parse_address(address)), None)
    why_tcp = _why_tcp(main, root)
    twins = [] if why_tcp else [twin for twin in port[1:] if _adds_bandwidth(twin, main)]
    used = [main, *twins]
    devices = [] if why_tcp else [str(link.roce_device) for link in used]
    env = {
        "VLLM_HOST_IP": str(own.ip) if own else "",
        "GLOO_SOCKET_IFNAME": main.name,
        # NCCL takes a name as a prefix unless "=" leads. NCCL_IB_GID_INDEX stays unset, because the index drifts.
        "NCCL_SOCKET_IFNAME": f"={main.name}",
        **({"NCCL_IB_HCA": "=" + ",".join(devices)} if devices else {"NCCL_IB_DISABLE": "1"}),
    }
    return Fabric(
        interface=main.name,
        address=str(own.ip) if own else None,
        network=str(own.network) if own else None,
        mtu=main.mtu,
        link_up=main.up,
        roce_devices=devices,
        why_tcp=why_tcp,
        twins=[Twin(twin.name, str(twin.addresses[0].ip), twin.mtu) for twin in twins],
        env=env,
        warnings=_speed_warnings(port, used) if devices else [],
    )


def _why_tcp(link: Link, root: Path) -> str | None:
    if not link.roce_device:
        return f"{link.name} has no RoCE device."
    if not link.roce_active:
        return f"The RoCE device {link.roce_device} is not active."
    if not (root / "dev/infiniband").is_dir():
        return "/dev/infiniband is missing. Load the kernel module ib_uverbs."
    return broken_rdma(read_meminfo(root / "proc/meminfo"))


def _adds_bandwidth(twin: Link, main: Link) -> bool:
    if not (twin.roce_active and twin.addresses):
        return False
    return not any(twin.addresses[0].network.overlaps(own.network) for own in main.addresses)


def _speed_warnings(port: Sequence[Link], used: Sequence[Link]) -> list[str]:
    return [
        f"{link.name} has MTU {link.mtu}. The fabric reaches its full speed at {FABRIC_MTU}."
        if link in used
        else f"{link.name} is the other half of the QSFP port and stays unused. For full speed, give it an "
        f"address on another subnet than {port[0].name}."
        for link in port
        if link not in used or link.mtu < FABRIC_MTU
    ]


def _parse_address(text: str) -> IPv4Address:
    try:
        return IPv4Address(text.strip().partition("/")[0])
    except ValueError:
        raise SparkedgeError(f"The fabric address must be an IPv4 address such as 10.10.0.1, not '{text}'.") from None
