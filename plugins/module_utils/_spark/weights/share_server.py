"""Just enough of the Hub's API for another node to download one snapshot from this one.

Each token has a grant, a file in the job's folder that names its snapshot. The server ends with the last grant, or
when nobody uses it.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
import socket
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from ..._shared.files import read_document
from ..job import Job
from .cache import RepoCache
from .files import File
from .manifest import Manifest

IDLE_SECONDS = 600
_TICK = 0.2
_BLOCK = 16 * 1024**2


def grant_path(job: Job, token: str) -> Path:
    return job.folder / f"grant-{hashlib.sha256(token.encode()).hexdigest()}.json"


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, job: Job, address: str, port: int) -> None:
        self.job = job
        self.address_family = socket.AF_INET6 if ":" in address else socket.AF_INET
        super().__init__((address, port), Handler)


class Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    timeout = 120

    def do_GET(self) -> None:
        self.grant = grant_path(self.server.job, self.headers.get("Authorization", "").removeprefix("Bearer "))
        granted = read_document(self.grant)
        if granted is None:
            return self._head(401)
        os.utime(self.grant)
        repo, commit = granted["repo"], granted["commit"]
        manifest = Manifest.read(RepoCache(Path(granted["cache_dir"]), repo), commit)
        if manifest is None:
            return self._head(404)
        path = unquote(urlsplit(self.path).path)
        if path == f"/api/models/{repo}/tree/{commit}":
            return self._list(manifest)
        for file in manifest.files:
            if path == f"/{repo}/resolve/{commit}/{file.name}":
                return self._send(manifest, file)
        return self._head(404)

    do_HEAD = do_GET

    def handle(self) -> None:
        # The other node went away, or its grant was withdrawn in mid-file.
        with contextlib.suppress(OSError):
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """The downloading node reports what matters."""

    def _list(self, manifest: Manifest) -> None:
        entries = [{"type": "file", "path": f.name, "size": f.size, "oid": f.checksum} for f in manifest.files]
        body = json.dumps(entries).encode()
        self._head(200, len(body))
        if self.command == "GET":
            self.wfile.write(body)

    def _send(self, manifest: Manifest, file: File) -> None:
        headers = {"ETag": f'"{file.checksum}"', "X-Repo-Commit": manifest.commit}
        resumed = re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", ""))
        start = int(resumed[1]) if resumed and int(resumed[1]) < file.size else 0
        if start:
            headers["Content-Range"] = f"bytes {start}-{file.size - 1}/{file.size}"
        with (manifest.snapshot / file.name).open("rb") as stream:
            self._head(206 if start else 200, file.size - start, headers)
            if self.command == "GET":
                for offset in range(start, file.size, _BLOCK):
                    self.connection.sendfile(stream, offset, min(_BLOCK, file.size - offset))
                    os.utime(self.grant)

    def _head(self, status: int, length: int = 0, headers: dict[str, str] | None = None) -> None:
        self.send_response(status)
        for name, value in {"Content-Length": str(length), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()


def _is_wanted(job: Job) -> bool:
    """Use of one grant keeps the others too, since a node copies its models one after another."""
    return any(time.time() - grant.stat().st_mtime < IDLE_SECONDS for grant in job.folder.glob("grant-*.json"))


def main() -> int:
    job = Job(Path(sys.argv[1]))
    request = job.accept()
    try:
        server = Server(job, request["address"], request["port"])
    except OSError as error:
        job.write("outcome", {"error": error.strerror})
        return 1
    job.write("outcome", {"listening": True})
    threading.Thread(target=server.serve_forever, args=(_TICK,), daemon=True).start()
    while True:
        time.sleep(_TICK)
        with job.control():
            if not _is_wanted(job):
                server.shutdown()
                server.server_close()
                job.remove()
                return 0
