"""Whether ufw would stop a connection. Its rules belong to the host's owner, so they are only read."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .process import attempt


def status() -> str:
    return attempt("ufw", "status", "verbose").stdout


def blocks(report: str, port: int, direction: str = "in") -> bool:
    """Judge a TCP port by the output of `ufw status verbose`. An allowance for some hosts counts as meant."""
    if "Status: active" not in report:
        return False
    rules = re.findall(rf"^(.+?) +(ALLOW|LIMIT|DENY|REJECT) {direction.upper()} +(.+?) *(?:#.*)?$", report, re.M)
    for target, action, source in rules:
        ports = _ports(target)
        names_port = ports is not None and any(low <= port <= high for low, high in ports)
        everybody = source.startswith("Anywhere") and "(v6)" not in source
        if action in ("ALLOW", "LIMIT"):
            if names_port or (ports is None and (everybody or direction == "out")):
                return False
        elif names_port and everybody:
            return True
    return not re.search(rf"allow \({'incoming' if direction == 'in' else 'outgoing'}\)", report)


def _ports(target: str) -> list[tuple[int, int]] | None:
    """The TCP port ranges of a rule, or None where it names no port."""
    found = re.search(r"(?:^| )(\d+(?:[,:]\d+)*)(?:/(\w+))?(?= |$)", target)
    if not found:
        return None
    spans = [span.split(":") for span in found[1].split(",")] if found[2] in (None, "tcp") else []
    return [(int(span[0]), int(span[-1])) for span in spans]


def needed_rules(ports: Iterable[int], engines: Iterable[tuple[str, int]]) -> list[str]:
    report = status()
    rules = [f"ufw allow {port}/tcp" for port in ports if blocks(report, port)]
    remote = sorted({(host, port) for host, port in engines if not host.startswith("127.")})
    rules += [f"ufw allow out to {host} port {port} proto tcp" for host, port in remote if blocks(report, port, "out")]
    return [f"ufw on the edge would block the endpoint. Run there: sudo {rule}" for rule in rules]
