"""The fabric's addresses, kept in a netplan file of our own."""

from __future__ import annotations

import json
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from ipaddress import IPv4Interface
from pathlib import Path
from typing import Any

from ..._shared.errors import SparkedgeError
from ..._shared.files import write_atomic
from ..._shared.process import run
from .fabric import FABRIC_MTU, choose_port, describe_port
from .installed import note_installed
from .links import Link, default_route_interfaces, read_addresses, read_links

FILE = Path("etc/netplan/60-sparkedge-fabric.yaml")
SETTLE_SECONDS = 30


def ensure_fabric(
    interface: str | None, address: str | None, addresses: Sequence[str], check_mode: bool
) -> dict[str, Any]:
    """The fabric's description, after `addresses` are in place."""
    links = read_links(read_addresses())
    port = choose_port(links, interface, address)
    if not addresses:
        if not check_mode:
            note_installed([], removed=["/" / FILE])
        return asdict(describe_port(port, address))
    planned = plan_addresses(port, addresses, links)
    changed = apply_addresses(planned, links, check_mode)
    if not check_mode:
        note_installed(["/" / FILE])
    own = str(planned[0].addresses[0].ip)
    if check_mode and changed:
        return {**asdict(describe_port([*planned, *port[len(planned) :]], own)), "changed": True}
    # netplan returns before the link has come back from its change of MTU.
    deadline = time.monotonic() + (SETTLE_SECONDS if changed else 0)
    while True:
        links = read_links(read_addresses())
        if _in_force(planned, links) or time.monotonic() >= deadline:
            break
        time.sleep(0.5)
    port = choose_port(links, planned[0].name)
    return {**asdict(describe_port(port, own)), "changed": changed}


def plan_addresses(
    port: Sequence[Link], addresses: Sequence[str], links: Sequence[Link], root: Path = Path("/")
) -> list[Link]:
    """The port's interfaces as they will be, one for each address."""
    if len(addresses) > len(port):
        names = " and ".join(link.name for link in port)
        raise SparkedgeError(f"{len(addresses)} fabric addresses are too many: give at most one each for {names}.")
    planned = [replace(link, addresses=(_parse(text),), mtu=FABRIC_MTU) for link, text in zip(port, addresses)]
    names_in_plan = {link.name for link in planned}
    if uplinks := names_in_plan & default_route_interfaces(root):
        raise SparkedgeError(
            f"{uplinks.pop()} carries this host's default route, and new settings could cut off SSH. "
            "Name the QSFP interface, or write this one's netplan yourself."
        )
    taken = [link for link in links if link.name not in names_in_plan]
    for link in planned:
        network = link.addresses[0].network
        for other in taken:
            if any(network.overlaps(own.network) for own in other.addresses):
                raise SparkedgeError(
                    f"{link.addresses[0]} for {link.name} overlaps the subnet of {other.name}. "
                    "Each fabric interface needs a subnet of its own."
                )
        taken.append(link)
    return planned


def render(planned: Sequence[Link]) -> str:
    lines = ["# Written by sparkedge.inference, format 1.", "network:", "  version: 2", "  ethernets:"]
    for link in planned:
        lines += [
            f"    {json.dumps(link.name)}:",
            f"      addresses: [{link.addresses[0]}]",
            f"      mtu: {link.mtu}",
            "      dhcp4: false",
            "      link-local: []",
            "      optional: true",  # A boot does not wait for a Spark at the cable's other end.
        ]
    return "\n".join(lines) + "\n"


def apply_addresses(planned: Sequence[Link], links: Sequence[Link], check_mode: bool, root: Path = Path("/")) -> bool:
    """Write and apply the file, and say whether anything changed. A file that netplan rejects does not stay."""
    path, wanted = root / FILE, render(planned)
    before = path.read_text(encoding="utf-8") if path.exists() else None
    if before == wanted and _in_force(planned, links):
        return False
    if check_mode:
        return True
    write_atomic(path, wanted, 0o600)
    try:
        run("netplan", "generate")
        run("netplan", "apply")
    except SparkedgeError as error:
        if before is None:
            path.unlink()
        else:
            write_atomic(path, before, 0o600)
        raise SparkedgeError(f"{error}\n{path} is back as it was.") from error
    return True


def _in_force(planned: Sequence[Link], links: Sequence[Link]) -> bool:
    """An interface that had no carrier is left out: it gets no address however often netplan is applied."""
    live = {link.name: link for link in links}
    return all(
        link.addresses[0] in now.addresses and now.up and now.roce_active >= link.roce_active
        for link, now in ((link, live[link.name]) for link in planned if link.up)
    )


def _parse(text: str) -> IPv4Interface:
    try:
        address = IPv4Interface(text.strip())
    except ValueError:
        address = None
    if address is None or address.network.num_addresses == 1:
        raise SparkedgeError(f"A fabric address needs IPv4 and a prefix length, such as 10.10.0.1/24, not '{text}'.")
    return address
