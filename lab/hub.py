"""A Hugging Face Hub mirror that serves real files and can be told to misbehave.

    python3 hub.py --root DIR --port N

DIR/<org>/<name>/ is a repository's main branch, and DIR/<org>/<name>@<branch>/ another one. A branch's commit is the
text of its `.commit` file, or else a hash of its contents.

    PUT /_faults/<org>/<name>    sets that repository's `Faults` from a JSON object; {} clears them. With
                                 an `address` they are for that client alone
    GET /_requests               lists what has been asked for, as "METHOD path"
"""

from __future__ import annotations

import argparse
import contextlib
import functools
import hashlib
import json
import re
import threading
import time
from collections import deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

CHUNK = 256 * 1024
PAGE = 50
LFS_SUFFIXES = {".bin", ".gguf", ".onnx", ".pt", ".pth", ".safetensors"}
LFS_BYTES = 10 * 1024**2
REPO = r"(?P<repo>\w[\w.-]*/\w[\w.-]*)"
ROUTES = (
    re.compile(rf"/api/models/{REPO}(?:/revision/(?P<revision>[^/]+))?"),
    re.compile(rf"/api/models/{REPO}/(?P<tree>tree)/(?P<revision>[^/]+)/?"),
    re.compile(rf"/{REPO}/resolve/(?P<revision>[^/]+)/(?P<file>.+)"),
)


@dataclass
class Faults:
    """`stall` and `corrupt` count the transfers of weight files that they still spoil; -1 is all of them."""

    token: str | None = None  # the only valid token; any other gets 401
    gated: bool = False  # files need a token (401) whose owner was let in (403)
    approved: bool = False
    down: bool = False  # 503 for everything
    throttled: int = 0  # this many requests get 429
    stall: int = 0  # half of the file, then silence
    corrupt: int = 0  # the right size, one wrong byte
    rate: float = 0  # bytes a second, over all connections

    def spend(self, name: str) -> bool:
        left: int = getattr(self, name)
        setattr(self, name, left - (left > 0))
        return left != 0


class Refusal(Exception):
    def __init__(self, status: int, message: str, code: str = "") -> None:
        super().__init__(message)
        self.status, self.code = status, code


@functools.cache
def _describe(path: Path, size: int, _modified: int) -> dict[str, Any]:
    in_lfs = path.suffix in LFS_SUFFIXES or size >= LFS_BYTES
    if not in_lfs:
        return {"type": "file", "size": size, "oid": _git_blob_id(path.read_bytes())}
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        while chunk := stream.read(CHUNK):
            digest.update(chunk)
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest.hexdigest()}\nsize {size}\n".encode()
    lfs = {"oid": digest.hexdigest(), "size": size, "pointerSize": len(pointer)}
    return {"type": "file", "size": size, "oid": _git_blob_id(pointer), "lfs": lfs}


def _git_blob_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest()


class Branch:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files: dict[str, dict[str, Any]] = {}
        for path in sorted(folder.rglob("*")):
            name = path.relative_to(folder).as_posix()
            if path.is_file() and not name.startswith((".commit", ".cache/")):
                stat = path.stat()
                self.files[name] = {**_describe(path, stat.st_size, stat.st_mtime_ns), "path": name}
        pin = folder / ".commit"
        self.commit = pin.read_text().strip() if pin.exists() else _git_blob_id(json.dumps(self.files).encode())


class Hub(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, root: Path, address: str = "127.0.0.1", port: int = 0) -> None:
        super().__init__((address, port), Handler)
        self.root = root
        self.url = f"http://{address}:{self.server_address[1]}"
        self.faults: dict[str | tuple[str, str], Faults] = {}  # by repository, or by that and a client
        self.requests: deque[str] = deque(maxlen=10_000)
        self._lock = threading.Lock()
        self._line_free_at = 0.0

    def branch(self, repo: str, revision: str) -> Branch:
        main = self.root / repo
        with self._lock:  # so that a large file is hashed once
            for folder in (main, *main.parent.glob(f"{main.name}@*")):
                branch = Branch(folder)
                if revision == (folder.name.partition("@")[2] or "main") or (
                    len(revision) >= 7 and branch.commit.startswith(revision)
                ):
                    return branch
        raise Refusal(404, f"Invalid rev id: {revision}", "RevisionNotFound")

    def pace(self, size: int, rate: float) -> None:
        with self._lock:
            # A little credit makes up for sleeps that overshoot.
            self._line_free_at = max(self._line_free_at, time.monotonic() - 0.05) + size / rate
            delay = self._line_free_at - time.monotonic()
        time.sleep(max(delay, 0))


class Handler(BaseHTTPRequestHandler):
    server: Hub
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_PUT(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        match = re.fullmatch(f"/_faults/{REPO}", self.path)
        if not match:
            return self._json(404, {"error": "PUT /_faults/<org>/<name>"})
        try:
            given = json.loads(body)
            key = (match["repo"], given.pop("address")) if "address" in given else match["repo"]
            faults = self.server.faults[key] = Faults(**given)
        except (TypeError, ValueError) as error:
            return self._json(400, {"error": str(error)})
        return self._json(200, vars(faults))

    def do_GET(self) -> None:
        if self.path == "/_requests":
            self._json(200, list(self.server.requests))
            return
        self.server.requests.append(f"{self.command} {self.path}")
        try:
            self._answer()
        except Refusal as refusal:
            headers = {"X-Error-Message": str(refusal), "X-Error-Code": refusal.code, "Retry-After": "1"}
            self._json(refusal.status, {"error": str(refusal)}, headers)

    do_HEAD = do_GET

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # tests kill their downloads
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """GET /_requests is the log."""

    def _answer(self) -> None:
        url = urlsplit(self.path)
        route = next((match.groupdict() for match in (r.fullmatch(url.path) for r in ROUTES) if match), None)
        if route is None:
            raise Refusal(404, "Sorry, we can't find the page you are looking for.")
        repo = route["repo"]
        faults = self.server.faults.get((repo, self.client_address[0])) or self.server.faults.get(repo, Faults())
        self._admit(repo, faults, wants_file="file" in route)
        branch = self.server.branch(repo, unquote(route["revision"] or "main"))
        if "file" in route:
            self._file(branch, unquote(route["file"]), faults)
        elif "tree" in route:
            start = int(parse_qs(url.query).get("cursor", ["0"])[0])
            link = f'<http://{self.headers["Host"]}{url.path}?recursive=true&cursor={start + PAGE}>; rel="next"'
            entries = list(branch.files.values())
            self._json(200, entries[start : start + PAGE], {"Link": link if entries[start + PAGE :] else ""})
        else:
            siblings = [{"rfilename": name} for name in branch.files]
            gated = "manual" if faults.gated else False
            self._json(200, {"id": repo, "sha": branch.commit, "private": False, "gated": gated, "siblings": siblings})

    def _admit(self, repo: str, faults: Faults, wants_file: bool) -> None:
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if faults.down:
            raise Refusal(503, "Service unavailable")
        if faults.spend("throttled"):
            raise Refusal(429, "Too many requests")
        if token and faults.token and token != faults.token:
            raise Refusal(401, "Invalid credentials in Authorization header")
        if not (self.server.root / repo).is_dir():
            # The Hub does not tell strangers whether a repository is missing or private.
            if token:
                raise Refusal(404, "Repository not found", "RepoNotFound")
            raise Refusal(401, "Invalid username or password.")
        if faults.gated and wants_file and not (token and faults.approved):
            raise Refusal(403 if token else 401, f"Access to model {repo} is restricted.", "GatedRepo")

    def _file(self, branch: Branch, name: str, faults: Faults) -> None:
        if name not in branch.files:
            raise Refusal(404, "Entry not found", "EntryNotFound")
        entry = branch.files[name]
        size = entry["size"]
        headers = {"ETag": f'"{entry.get("lfs", entry)["oid"]}"', "X-Repo-Commit": branch.commit}
        start, end = 0, size
        wanted = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        if wanted:
            start, end = int(wanted[1]), min(int(wanted[2] or size) + 1, size)
            if start >= end:
                raise Refusal(416, "Range not satisfiable")
            headers["Content-Range"] = f"bytes {start}-{end - 1}/{size}"
        self._head(206 if wanted else 200, end - start, {**headers, "Accept-Ranges": "bytes"})
        if self.command == "GET":
            spoilable = "lfs" in entry
            stall, corrupt = (spoilable and faults.spend(fault) for fault in ("stall", "corrupt"))
            self._send(branch.folder / name, start, (start + end) // 2 if stall else end, corrupt, faults.rate)
            if stall:
                self.rfile.read(1)  # silent until the client gives up
                self.close_connection = True

    def _send(self, path: Path, start: int, end: int, corrupt: bool, rate: float) -> None:
        step = min(CHUNK, int(rate / 10) + 1) if rate else CHUNK
        with path.open("rb") as stream:
            stream.seek(start)
            for offset in range(start, end, step):
                chunk = stream.read(min(step, end - offset))
                if corrupt and offset == start:
                    chunk = bytes([chunk[0] ^ 0xFF]) + chunk[1:]
                if rate:
                    self.server.pace(len(chunk), rate)
                self.wfile.write(chunk)

    def _json(self, status: int, document: object, headers: dict[str, str] | None = None) -> None:
        body = json.dumps(document).encode()
        self._head(status, len(body), {"Content-Type": "application/json", **(headers or {})})
        if self.command != "HEAD":
            self.wfile.write(body)

    def _head(self, status: int, length: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in {"Content-Length": str(length), **headers}.items():
            if value:
                self.send_header(name, value)
        self.end_headers()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--root", type=Path, required=True)
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--address", default="0.0.0.0")
    arguments = parser.parse_args()
    Hub(arguments.root, arguments.address, arguments.port).serve_forever()


if __name__ == "__main__":
    main()
