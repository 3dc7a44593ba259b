"""Let one token read one verified snapshot from this node, for as long as it is in use."""

from __future__ import annotations

import ipaddress
import time
from typing import Any

from ..._shared.coerce import as_secret, as_text
from ..._shared.errors import SparkedgeError
from ..._shared.files import write_document
from ..job import Job
from . import share_server
from .cache import RepoCache, explained_os_errors
from .manifest import Manifest
from .source import COMMIT, parse_cache_dir

PORT = 8791
_SHORTEST_TOKEN = 20
_PATIENCE_SECONDS = 30


def share(address: str, token: str, repo: str, commit: str, cache_dir: str, check_mode: bool) -> dict[str, Any]:
    return Share(address, PORT, token).open(RepoCache(parse_cache_dir(cache_dir), repo), commit, check_mode)


def withdraw(address: str, token: str, check_mode: bool) -> dict[str, Any]:
    return Share(address, PORT, token).close(check_mode)


class Share:
    def __init__(self, address: str, port: int, token: str) -> None:
        try:
            self.address = ipaddress.ip_address(as_text(address, "address"))
        except ValueError:
            raise SparkedgeError(f"address must be one of this host's IP addresses, not {address!r}.") from None
        if self.address.is_unspecified:
            raise SparkedgeError(f"address {address} would share on every network. Give the intranet address.")
        if not 0 < port < 65536:
            raise SparkedgeError(f"port must be from 1 to 65535, not {port}.")
        secret = as_secret(token, "token")
        if len(secret) < _SHORTEST_TOKEN:
            raise SparkedgeError(f"token must have at least {_SHORTEST_TOKEN} random characters.")
        self.port = port
        self.job = Job.find("share", self.address, port)
        self.grant = share_server.grant_path(self.job, secret)

    @explained_os_errors()
    def open(self, cache: RepoCache, commit: str, check_mode: bool) -> dict[str, Any]:
        host = f"[{self.address}]" if self.address.version == 6 else self.address
        changed = not (self.job.is_running() and self.grant.exists())
        if not check_mode:
            _check_shareable(cache, commit)
            with self.job.control():
                if not self.job.is_running():
                    self._start()
                granted = {"cache_dir": str(cache.root), "repo": cache.repo, "commit": commit}
                write_document(self.grant, granted, mode=0o600)
        return {"changed": changed, "endpoint": f"http://{host}:{self.port}"}

    @explained_os_errors()
    def close(self, check_mode: bool) -> dict[str, Any]:
        changed = self.grant.exists()
        if changed and not check_mode:
            with self.job.control():
                self.grant.unlink(missing_ok=True)
                last = not any(self.job.folder.glob("grant-*.json"))
            if last:
                self.job.wait(time.monotonic() + _PATIENCE_SECONDS)
        return {"changed": changed}

    def _start(self) -> None:
        self.job.remove()
        self.job.start(share_server, {"address": str(self.address), "port": self.port}, "Weights for other nodes")
        while self.job.is_running() and not self.job.read("outcome"):
            time.sleep(0.05)
        outcome = self.job.read("outcome")
        if not outcome.get("listening"):
            reason = outcome.get("error") or self.job.log()
            self.job.remove()
            raise SparkedgeError(
                f"Cannot share weights on {self.address} port {self.port}: {reason}. "
                "The address must be this host's, and the port free."
            )


def _check_shareable(cache: RepoCache, commit: str) -> None:
    manifest = Manifest.read(cache, commit) if COMMIT.fullmatch(commit) else None
    if manifest is None or not manifest.is_whole():
        raise SparkedgeError(
            f"This host has no whole copy of {cache.repo} at {commit} in {cache.root} to share. Fetch it here first."
        )
    if not all(file.checksum for file in manifest.files):
        raise SparkedgeError(
            f"The copy of {cache.repo} here was never held against the Hub's checksums, so another node could not "
            "verify it. Run hf_snapshot here with `verify: true` while the Hub can be reached."
        )
