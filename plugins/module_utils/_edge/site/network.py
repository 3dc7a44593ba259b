"""The host's addresses, its listening sockets, and names on the intranet."""

from __future__ import annotations

import ipaddress
import socket
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..._shared.errors import SparkedgeError
from ..._shared.process import attempt
from ..._shared.routing import route_to

LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_LISTENING = "0A"
_ELSEWHERE = "203.0.113.1"  # reserved for documents, so only a default route leads there
# Listed, since Python's own idea of a private address changes with its version. The last two are VPNs', as Tailscale's.
_INTRANETS = (
    *("127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16", "::1", "fc00::/7", "fe80::/9"),
    *("100.64.0.0/10", "198.18.0.0/15"),
)


@dataclass(frozen=True)
class Listener:
    address: str
    port: int
    inode: str

    def is_held_by(self, pid: int | None) -> bool:
        for descriptor in _entries(Path(f"/proc/{pid}/fd")):
            with suppress(OSError):
                if str(descriptor.readlink()) == f"socket:[{self.inode}]":
                    return True
        return False

    def program(self) -> str:
        for pid in processes():
            with suppress(OSError):
                if self.is_held_by(pid):
                    return f"{Path(f'/proc/{pid}/comm').read_text(errors='replace').strip()} (pid {pid})"
        return "another program"


def processes() -> list[int]:
    return sorted(int(path.name) for path in _entries(Path("/proc")) if path.name.isdigit())


def _entries(folder: Path) -> list[Path]:
    with suppress(OSError):
        return list(folder.iterdir())
    return []


def listeners() -> list[Listener]:
    found = []
    for table in filter(Path.exists, (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))):
        for row in map(str.split, table.read_text().splitlines()[1:]):
            if row[3] == _LISTENING:
                digits, port = row[1].split(":")
                words = (int(digits[at : at + 8], 16).to_bytes(4, sys.byteorder) for at in range(0, len(digits), 8))
                found.append(Listener(str(ipaddress.ip_address(b"".join(words))), int(port, 16), row[9]))
    return found


def is_address(name: str) -> bool:
    with suppress(ValueError):
        return bool(ipaddress.ip_address(name))
    return False


def is_public(address: str) -> bool:
    """Whether what is sent to it may cross the internet. This host's own address is never so."""
    parsed = ipaddress.ip_address(address)
    parsed = getattr(parsed, "ipv4_mapped", None) or parsed
    return not (any(parsed in ipaddress.ip_network(network) for network in _INTRANETS) or can_bind(str(parsed)))


def bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def authority(address: str, port: int) -> str:
    return f"{bracketed(address)}:{port}"


def origin(scheme: str, host: str, port: int) -> str:
    return (
        f"{scheme}://{bracketed(host) if (scheme, port) in (('http', 80), ('https', 443)) else authority(host, port)}"
    )


def own_names(listen_addresses: Sequence[str], served: str = "") -> list[str]:
    """How a LAN knows this host: by an address, and through mDNS. Clients know the `served` one, so that stays."""
    addresses = [each for each in listen_addresses if each not in LOOPBACK] or _own_addresses()
    address = [served] if served in addresses else addresses[:1]
    return [*address, f"{socket.gethostname().partition('.')[0]}.local"]


def _own_addresses() -> list[str]:
    """The default route's comes first. The kernel's order can change at a boot, and may begin with the fabric."""
    _, routed = route_to(_ELSEWHERE) or ("", "")
    return sorted(attempt("hostname", "-I").stdout.split(), key=lambda address: address != routed)


def wildcard(address: str) -> str:
    return "::" if ":" in address else "0.0.0.0"


def overlap(one: str, other: str) -> bool:
    return one == other or one == wildcard(other) or other == wildcard(one)


def can_bind(address: str, port: int = 0) -> bool:
    """With no port: whether the address is this host's. Only a trial shows if an IPv6 socket holds IPv4 too."""
    with suppress(OSError), socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as trial:
        trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if ":" in address:
            trial.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
        trial.bind((address, port))
        return True
    return False


def resolve(host: str) -> list[str]:
    """The addresses of a name, IPv4 first. Link-local IPv6 is left out, as nginx cannot use it."""
    try:
        found = [str(each[4][0]) for each in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    except (OSError, UnicodeError):
        # mDNS is often not on the system resolver's path.
        is_mdns = host.endswith(".local")
        found = attempt("avahi-resolve-host-name", "-4", host, timeout=10).stdout.split()[1:2] if is_mdns else []
    return sorted({each for each in found if not each.startswith("fe80:")}, key=lambda each: (":" in each, each))


def pin(hosts: Iterable[str], earlier: Mapping[str, str], allows_public: bool) -> tuple[dict[str, str], list[str]]:
    """An address for each host, so that nginx starts with no resolver, and warnings."""
    pins, warnings = {}, []
    for host in sorted(set(hosts)):
        found = resolve(host)
        found = [address for address in found if allows_public or not is_public(address)] or found
        if host in earlier and not found:
            warnings.append(f"{host} does not resolve on the edge now, so it stays pinned to {earlier[host]}.")
        elif not found:
            mdns = " install libnss-mdns," if host.endswith(".local") else ""
            raise SparkedgeError(f"The edge cannot resolve {host}. Add it to /etc/hosts,{mdns} or give its IP address.")
        pins[host] = earlier[host] if not found or earlier.get(host) in found else found[0]
        if not allows_public and is_public(pins[host]):
            named = host if host == pins[host] else f"{host} resolves to {pins[host]}, which"
            raise SparkedgeError(
                f"{named} is a public address, and the edge would send prompts and the engine's key to it as plain "
                "HTTP. Give the engine's address on a LAN or VPN. If the way to it is private all the same, set "
                "edge_nginx_allow_public_engines: true."
            )
    return pins, warnings
