"""How the ranks of one model see each other: each host says, read-only and on the fabric alone, what it runs."""

from __future__ import annotations

import json
import socket
import threading
from contextlib import suppress
from dataclasses import asdict, dataclass
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from ..._shared.errors import SparkedgeError
from ..._shared.http import Endpoint
from .engine import FOLLOWING, STARTING, Engine, known_engines
from .release import Release, load_release
from .state import load_state

PORT = 8790
FORMAT = 1
IP_FREEBIND = 15  # at boot the fabric's address may come up after we do


@dataclass(frozen=True)
class RankReport:
    """What one host says of the groups that it is in."""

    epochs: dict[str, str]  # group id -> the start that this host is part of
    gathering: list[str]  # group ids for which a leader is waiting for its ranks or loading
    current: list[str]  # group ids that have passed their gate


def own_report() -> RankReport:
    epochs, gathering = {}, []
    for engine in known_engines():
        release = load_release(engine.release)
        if release.group and (not release.follows or (engine.stage == FOLLOWING and engine.is_alive())):
            epochs[release.group.id] = engine.epoch
            gathering += [release.group.id] if engine.stage == STARTING else []
    current = [release.group.id for release in map(load_release, load_state().current) if release.group]
    return RankReport(epochs, gathering, current)


def fetch_report(address: str) -> RankReport | None:
    with suppress(SparkedgeError):
        document = Endpoint(f"http://{address}:{PORT}", timeout=3).expect("/").json()
        if document.pop("format") == FORMAT:
            return RankReport(**document)
    return None


def missing_ranks(release: Release, leader: Engine, tolerate_silence: bool = False) -> list[str]:
    """A sentence for each rank that is not part of the leader's start."""
    if release.group is None:
        return []
    sentences = []
    for rank, address in enumerate(release.group.addresses[1:], start=1):
        report = fetch_report(address)
        if report is None and not tolerate_silence:
            sentences.append(f"Rank {rank} at {address} does not answer. Check that host and the fabric.")
        elif report and report.epochs.get(release.group.id) != leader.epoch:
            sentences.append(
                f"Rank {rank} at {address} is not running. See `journalctl -u sparkedge-supervisor` there."
            )
    return sentences


def announce(address: str) -> None:
    server = ThreadingTCPServer((address, PORT), _Handler, bind_and_activate=False)
    server.daemon_threads = server.allow_reuse_address = True
    server.socket.setsockopt(socket.IPPROTO_IP, IP_FREEBIND, 1)
    server.server_bind()
    server.server_activate()
    threading.Thread(target=server.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    timeout = 5

    def do_GET(self) -> None:
        body = json.dumps({"format": FORMAT, **asdict(own_report())}).encode()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object, **__: object) -> None:
        """A line every few seconds would bury the journal."""
