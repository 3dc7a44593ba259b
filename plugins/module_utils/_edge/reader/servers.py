"""Virtual servers, and what `nginx -t` lets pass: who is the default, and who shares a name."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterable
from typing import NamedTuple

from .tree import Directive, Tree, lower

_ANY_IPV4 = "0.0.0.0"
_HTTP_PORT = 80


class Listen(NamedTuple):
    address: str  # An IP address in its shortest form, a host name, or "unix:PATH" with port 0.
    port: int
    options: tuple[str, ...] = ()

    @property
    def default(self) -> bool:
        return "default_server" in self.options or "default" in self.options

    @property
    def ssl(self) -> bool:
        return "ssl" in self.options


class Server(NamedTuple):
    directive: Directive
    names: tuple[str, ...]
    listens: list[Listen]
    certificates: list[str]
    certificate_keys: list[str]


class NameClash(NamedTuple):
    """nginx gives the name to the first of these servers, and only warns."""

    name: str
    address: str
    port: int
    servers: list[Server]


def http_servers(tree: Tree) -> list[Server]:
    """In the order in which nginx reads them, with what they inherit and what nginx assumes filled in."""
    certificates = _arguments(tree.find("http", "ssl_certificate"))
    keys = _arguments(tree.find("http", "ssl_certificate_key"))
    return [
        Server(
            directive=block,
            names=tuple(name if name[:1] == "~" else lower(name) for name in _arguments(block.find("server_name"))),
            listens=[_listen(*listen.args) for listen in block.find("listen") if listen.args]
            or [Listen(_ANY_IPV4, _HTTP_PORT)],
            certificates=_arguments(block.find("ssl_certificate")) or certificates,
            certificate_keys=_arguments(block.find("ssl_certificate_key")) or keys,
        )
        for block in tree.find("http", "server")
    ]


def default_servers(servers: Iterable[Server]) -> dict[tuple[str, int], Server]:
    """Who answers an unknown host name on each TCP address and port: the one that asks to, or else the first."""
    defaults: dict[tuple[str, int], Server] = {}
    for server in servers:
        for listen in _over_tcp(server):
            if listen.default or (listen.address, listen.port) not in defaults:
                defaults[listen.address, listen.port] = server
    return defaults


def name_clashes(servers: Iterable[Server]) -> list[NameClash]:
    claims: dict[tuple[str, str, int], dict[Directive, Server]] = {}
    for server in servers:
        for listen in _over_tcp(server):
            for name in _claimed_names(server):
                claims.setdefault((name, listen.address, listen.port), {})[server.directive] = server
    return [NameClash(*claim, list(rivals.values())) for claim, rivals in claims.items() if len(rivals) > 1]


def _over_tcp(server: Server) -> list[Listen]:
    return [listen for listen in server.listens if "quic" not in listen.options]


def _claimed_names(server: Server) -> list[str]:
    """The name ".example.com" stands for two. nginx does not compare regular expressions."""
    spellings = [(name[1:], f"*{name}") if name.startswith(".") else (name,) for name in server.names or ("",)]
    return [name for names in spellings for name in names if not name.startswith("~")]


def _arguments(directives: Iterable[Directive]) -> list[str]:
    return [argument for directive in directives for argument in directive.args]


def _listen(socket: str, *options: str) -> Listen:
    if lower(socket).startswith("unix:"):
        return Listen(socket, 0, options)
    host, _, port = socket.rpartition(":")
    if not port.isdecimal():
        host, port = socket, str(_HTTP_PORT)
    try:
        address = str(ipaddress.ip_address(host.strip("[]")))
    except ValueError:
        address = _ANY_IPV4 if host in ("", "*") else lower(host)
    return Listen(address, int(port), options)
