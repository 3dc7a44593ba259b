"""From settings and the host as it is to one checked change. Nothing here alters the host."""

from __future__ import annotations

import re
import secrets
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..._shared.errors import SparkedgeError
from ..reader.servers import http_servers
from ..reader.tree import Tree, load, printable
from ..reader.upstreams import definitions, duplicates
from . import neighbours, network, render
from .layout import ENTRY_NAME, KEYS_NAME, Layout, Record
from .nginx import Nginx
from .settings import Settings
from .transaction import Change, File, read
from .workers import default_connections, raised_limits


@dataclass(frozen=True)
class Plan:
    change: Change
    record: Record
    # Our files that differ from the live ones, by name: (before, after).
    differences: Mapping[str, tuple[str, str]]


def refuse(found: Sequence[str]) -> None:
    problems = [printable(problem) for problem in found]
    if problems:
        listed = "\n".join(f"- {problem}" for problem in problems)
        raise SparkedgeError(f"The edge cannot be set up as it is. Nothing was changed.\n{listed}", problems=problems)


class Survey:
    """The host, seen once: who is in the way, and where the site can go."""

    def __init__(self, layout: Layout, settings: Settings) -> None:
        self.layout, self.settings = layout, settings
        self.live = Record.live(layout)
        self.installed = layout.config.is_file()
        self.tree = load(layout.config)
        self.nginx = Nginx(layout, self.tree)
        self.entry = self._entry()
        self.strays = [path for path in neighbours.strays(layout, self.tree) if path != self.entry]
        foreign = self._without([])
        clashes = neighbours.clashes(foreign, settings, render.upstream_names(settings))
        self.links_to_disable = sorted({clash.link for clash in clashes if clash.link and clash.yields_to(settings)})
        self.inherited_certificates = [
            [server.certificates[0], server.certificate_keys[0]]
            for server in http_servers(foreign)
            if Path(server.directive.source.link or "") in self.links_to_disable and settings.domain in server.names
            if server.certificates and server.certificate_keys
        ]
        rest = self._without(self.links_to_disable) if self.links_to_disable else foreign
        others = http_servers(rest)
        self.foreign_sockets = neighbours.sockets_of(others)
        has_ipv6 = network.can_bind("::1")
        self.addresses = {
            port: neighbours.addresses(
                settings.listen_addresses, (a for a, p in self.foreign_sockets if p == port), has_ipv6
            )
            for port in settings.ports
        }
        self.sockets = {(address, port) for port, each in self.addresses.items() for address in each}
        self.longest_name = _longest_name(rest)
        absent = [address for address in settings.listen_addresses if not network.can_bind(address)]
        refuse([f"This host has no address {address}, as in edge_nginx_listen_addresses." for address in absent])
        held, self.rebinds = neighbours.port_problems(self.sockets, self.foreign_sockets, self.nginx.master())
        refuse(
            [
                *(clash.explain() for clash in clashes if clash.link not in self.links_to_disable),
                *(duplicate.explain() for duplicate in duplicates(definitions(rest))),
                *(rest.problems if self.installed else ()),
                *neighbours.sharing_problems(others, settings, self.sockets, self.longest_name),
                *held,
            ]
        )
        self.free_upload_mb = self._free_upload_mb() if len(settings.named_clients) > 1 else 0
        hosts = [host for backend in settings.backends for host, _ in (*backend.servers, *backend.wake_servers)]
        self.pins, self.warnings = network.pin(
            hosts, self.live.pins if self.live else {}, settings.allow_public_engines
        )

    def plan(self, certificate: Sequence[str], certificate_files: Mapping[Path, File]) -> Plan:
        """The live generation where it is right, else a new one."""
        live = self.layout.live_folder()
        record, files = self._generation(live or self.layout.generations / "new", certificate)
        differences = {
            path.name: (found.text if isinstance(found := read(path), File) else "", file.text)
            for path, file in files.items()
            if read(path) != file
        }
        if differences:
            record, files = self._generation(self.layout.generations / secrets.token_hex(4), certificate)
        wanted = self.settings.worker_connections or default_connections(self.layout.config, bool(self.foreign_sockets))
        limits = raised_limits(self.tree, self.layout.config, wanted) if wanted and self.installed else {}
        writes = {path: file for path, file in {**files, **certificate_files, **limits}.items() if read(path) != file}
        entry = render.entry(self.layout.generations / record.generation)
        change = Change(self.entry, entry, writes, (*self.strays, *self.links_to_disable), self.rebinds)
        return Plan(change, record, differences)

    def rehearse(self, change: Change, with_nginx: bool = True) -> None:
        planned = load(self.layout.config, change.overlay())
        refuse(neighbours.usurped_defaults(self.layout, planned, self.foreign_sockets))
        if with_nginx:
            try:
                self.nginx.rehearse(planned.files, change.overlay())
            except SparkedgeError as error:
                refuse([str(error)])

    def _free_upload_mb(self) -> int:
        """The free space where nginx keeps large bodies. The earlier figure stands until it is off by a factor of 2."""
        folder = self.nginx.body_folder
        free = shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free // 2**20
        earlier = self.live.free_upload_mb if self.live else 0
        return earlier if earlier / 2 < free < earlier * 2 else free

    def _entry(self) -> Path:
        """The first usual place that nginx includes in `http`."""
        trial = {str(entry): f"sparkedge_trial {index};" for index, entry in enumerate(self.layout.entries)}
        included = {int(each.args[0]) for each in load(self.layout.config, trial).find("http", "sparkedge_trial")}
        if self.installed and not included:
            folder = self.layout.entries[-1].parent
            refuse([*self.tree.problems, f"nginx would not read {ENTRY_NAME}. Add `include {folder}/*.conf;` to http."])
        return self.layout.entries[min(included, default=0)]

    def _without(self, links: Sequence[Path]) -> Tree:
        return load(self.layout.config, dict.fromkeys(map(str, [self.entry, *self.strays, *links])))

    def _generation(self, folder: Path, certificate: Sequence[str]) -> tuple[Record, dict[Path, File]]:
        settings, layout = self.settings, self.layout
        place = render.Placement(folder, layout.logs, layout.webroot, self.addresses, certificate, pins=self.pins)
        place = replace(
            place, unshared_sockets=sorted(self.sockets - self.foreign_sockets), longest_name=self.longest_name
        )
        place = replace(place, spent_keys=layout.spent_keys, free_upload_mb=self.free_upload_mb)
        place = replace(place, page=layout.page, cards=layout.cards)
        address = (settings.listen_addresses or ["0.0.0.0"])[0]
        record = Record(
            generation=folder.name,
            domain=settings.domain,
            address=network.LOOPBACK.get(address, address),
            port=settings.https_port if certificate else settings.http_port,
            certificate=list(certificate),
            backends=settings.backends,
            pins=self.pins,
            options=settings,
            free_upload_mb=self.free_upload_mb,
        )
        texts = {**render.render(settings, place), **record.to_files(), KEYS_NAME: settings.keyring}
        private = (*render.SECRET_FILES, KEYS_NAME)
        return record, {folder / name: File(text, 0o600 if name in private else 0o644) for name, text in texts.items()}


def _longest_name(tree: Tree) -> int:
    """A bucket of the name hash holds two pointers, a length and the name."""
    sizes = [" ".join(each.args) for each in tree.find("http", "server_names_hash_bucket_size")]
    return next((int(size) for size in sizes if re.fullmatch(r"\d+", size)), 64) - 18
