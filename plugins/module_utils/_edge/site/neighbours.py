"""What the host's other sites and programs mean for ours: the clashes that `nginx -t` lets through."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..reader.servers import Server, default_servers, http_servers
from ..reader.tree import Directive, Tree
from ..reader.upstreams import definitions
from . import network
from .layout import MARKER, Layout
from .network import authority, overlap, wildcard
from .settings import Settings

Socket = tuple[str, int]


def is_ours(layout: Layout, directive: Directive) -> bool:
    return Path(directive.source.path).is_relative_to(layout.generations)


def is_used_by_others(layout: Layout, tree: Tree, certificate: str) -> bool:
    """Whether another site has its certificate from the same folder."""
    others = (server for server in http_servers(tree) if not is_ours(layout, server.directive))
    return any(Path(path).parent == Path(certificate).parent for server in others for path in server.certificates)


def strays(layout: Layout, tree: Tree) -> list[Path]:
    """Copies of our files that nginx reads, such as a backup in sites-enabled."""

    def is_marked(path: Path) -> bool:
        with path.open("rb") as stream:
            return stream.read(len(MARKER)) == MARKER.encode()

    outside = [path for path in map(Path, dict.fromkeys(tree.files)) if not path.is_relative_to(layout.generations)]
    return [path for path in outside if path.is_file() and is_marked(path)]


@dataclass(frozen=True)
class Clash:
    """Somebody's file claims our upstream or our name."""

    directive: Directive
    what: str
    # The link that enables the file, and whether the file serves our names and no others.
    link: Path | None
    is_predecessor: bool

    def yields_to(self, settings: Settings) -> bool:
        if self.link is None:
            return False
        if self.is_predecessor and settings.take_over:
            return True
        return settings.disable_stale_links and self.directive.name == "upstream"

    def explain(self) -> str:
        source = self.directive.source
        found = f"{source.real}:{self.directive.line} already has {self.what}"
        if self.link is None:
            move = f"sudo mv {shlex.quote(source.path)} /root/"
            return f"{found}. Rename it there, or if the file is stale, move it out of nginx's reach ({move})."
        fix = f"{found}, enabled by the link {self.link}. Remove the link (sudo rm {shlex.quote(str(self.link))})"
        if self.is_predecessor:
            return f"{fix}, or set edge_nginx_take_over: true to replace that site and keep its certificate."
        if self.directive.name == "upstream":
            return f"{fix}, or set edge_nginx_disable_stale_links: true. The file behind it is kept."
        return f"{fix}, or take the name out of that file, which serves other names too."


def clashes(tree: Tree, settings: Settings, upstreams: Iterable[str]) -> list[Clash]:
    """`tree` is the host's configuration without our files."""
    servers = http_servers(tree)

    def clash(directive: Directive, what: str) -> Clash:
        source = directive.source
        # A linked folder holds other sites too, so only a link to a file may go.
        link = Path(source.link) if source.link and not Path(source.link).is_dir() else None
        names = {name for each in servers if link and each.directive.source.link == source.link for name in each.names}
        return Clash(directive, what, link, bool(names) and names <= set(settings.names))

    defined = definitions(tree)
    found = [clash(each, f"the upstream {name}") for name in upstreams for each in defined.get(("http", name), ())]
    for server in servers:
        if any(listen.port in settings.ports for listen in server.listens):
            taken = [name for name in settings.names if {name, f".{name}"} & set(server.names)]
            found += [clash(server.directive, f"the server name {name}") for name in taken]
    return found


def sockets_of(servers: Iterable[Server]) -> set[Socket]:
    listens = (listen for server in servers for listen in server.listens)
    return {(listen.address, listen.port) for listen in listens if not listen.address.startswith("unix:")}


def addresses(chosen: Sequence[str], theirs: Iterable[str], has_ipv6: bool) -> list[str]:
    """What to listen on at one port, beside the addresses that other sites use there.

    nginx gives a connection only to the sites that name its address, if any does. So naming an address that the others
    reach by wildcard would take it from them, and the wildcard alone would miss an address that they name.
    """
    used = set(theirs)
    wanted = chosen or ["0.0.0.0", *(["::"] if has_ipv6 else [])]
    shared = [wildcard(each) if each not in used and wildcard(each) in used else each for each in wanted]
    return list(dict.fromkeys([*shared, *sorted(each for each in used if wildcard(each) in wanted)]))


def bound(sockets: set[Socket]) -> set[Socket]:
    """The sockets that nginx really opens: a wildcard stands for the single addresses at its port."""
    return {
        (wildcard(address), port) if (wildcard(address), port) in sockets else (address, port)
        for address, port in sockets
    }


def port_problems(ours: set[Socket], theirs: set[Socket], master: int | None) -> tuple[list[str], bool]:
    """Why nginx could not open our sockets, and whether it has to let go of one of its own first."""
    problems, rebinds = [], False
    listeners = network.listeners()
    for address, port in sorted(bound(ours)):
        at_port = [each for each in listeners if each.port == port]
        mine = [each for each in at_port if each.is_held_by(master)]
        if any(each.address == address for each in mine) or network.can_bind(address, port):
            continue
        in_the_way = [each for each in at_port if overlap(each.address, address)]
        for holder in in_the_way or [each for each in at_port if each.address == "::"]:
            where = authority(holder.address, port)
            if holder not in mine:
                problems.append(
                    f"{holder.program()} holds {where}. Stop or move it, or set edge_nginx_listen_addresses, "
                    "edge_nginx_http_port or edge_nginx_https_port to what is free."
                )
            elif (holder.address, port) in bound(theirs):
                problems.append(
                    f"Another site listens on {where}, and nginx cannot add {authority(address, port)} to that without "
                    "a restart. Set edge_nginx_listen_addresses to the addresses that should serve the API."
                )
            else:
                rebinds = True
    return list(dict.fromkeys(problems)), rebinds


def sharing_problems(others: Sequence[Server], settings: Settings, ours: set[Socket], longest_name: int) -> list[str]:
    problems = []
    listens = [(each, server) for server in others for each in server.listens if (each.address, each.port) in ours]
    with_tls = {(listen.address, listen.port) for listen, _ in listens if listen.ssl}
    for listen, server in listens:
        # One `ssl` flag turns a socket to TLS for every site on it.
        if ((listen.address, listen.port) in with_tls) != (listen.port == settings.https_port):
            problems.append(f"{server.directive.where} uses port {listen.port} for the other protocol. Pick another.")
        if listen.port == settings.https_port and any(map(network.is_address, settings.names)):
            problems.append(
                f"{server.directive.where} uses port {listen.port} too, so a client that comes by IP address would get "
                "that site's certificate. Set edge_nginx_https_port to a free port, or use a host name."
            )
        for name in settings.names:
            covering = [
                each for each in server.names if each.startswith(("*.", ".")) and name.endswith(each.lstrip("*"))
            ]
            if covering and len(name) > longest_name:
                problems.append(
                    f"{name} is too long for nginx's name hash, and as a pattern it would lose to {covering[0]} in "
                    f"{server.directive.where}. Raise server_names_hash_bucket_size in nginx.conf to 512."
                )
    return list(dict.fromkeys(problems))


def usurped_defaults(layout: Layout, planned: Tree, theirs: set[Socket]) -> list[str]:
    defaults: Mapping[Socket, Server] = default_servers(http_servers(planned))
    return [
        f"The API would become the default site on {authority(*socket)}, because nginx reads it before the other sites "
        "there. Add default_server to the listen line of the site that should answer unknown names."
        for socket, server in sorted(defaults.items())
        if socket in theirs and is_ours(layout, server.directive)
    ]
