"""What the kernel's routing table says."""

from __future__ import annotations

import socket
from contextlib import suppress


def route_to(host: str) -> tuple[str, str] | None:
    """Its IPv4 address, and the one from which this host would reach it. Nothing is sent to it."""
    with suppress(OSError), socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect((host, 9))
        return probe.getpeername()[0], probe.getsockname()[0]
    return None
