"""A host in a folder: the machine's real nginx on loopback, with an engine that reports what reached it."""

import getpass
import http.client
import json
import os
import shlex
import signal
import socket
import ssl
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from ansible_collections.sparkedge.inference.plugins.module_utils._edge.converge import converge
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.site.layout import Layout
from lab.system import free_port, wait_for
from tests.integration.nginx.conftest import JS_ENGINE, JS_MODULE

DOMAIN = "api.edge.test"
ENGINE_KEY = "sk-engine-0123456789abcdef"
CHAT = "/v1/chat/completions"
ROUTER = (Path(__file__).parents[3] / "roles/edge_nginx/files/router.js").read_text()
PAGE = {path.name: path.read_text() for path in Path(__file__).parents[3].glob("roles/edge_nginx/files/page/*")}


def make_certificate(folder, *names, days=30):
    folder.mkdir(parents=True, exist_ok=True)
    chain, key = str(folder / "cert.pem"), str(folder / "key.pem")
    alternatives = ",".join(f"IP:{name}" if name[0].isdigit() else f"DNS:{name}" for name in names)
    request = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days {days} -subj /CN=test"
    options = ["-addext", f"subjectAltName={alternatives}", "-out", chain, "-keyout", key]
    subprocess.run([*request.split(), *options], check=True, capture_output=True)
    return chain, key


class Engine(ThreadingHTTPServer):
    """Like vLLM it closes a connection that idles for 5 s. A body's `act` makes it stream, hang or die."""

    def __init__(self, key=ENGINE_KEY, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.key, self.port, self.address = key, self.server_port, f"127.0.0.1:{self.server_port}"
        self.seen, self.idle_closes, self.frozen = [], 0, False
        self.version, self.answer = "0.32.0", None
        self.go_on = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self.go_on.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    timeout = 5
    disable_nagle_algorithm = True

    def log_message(self, format, *args):
        self.server.idle_closes += "timed out" in format

    def do_GET(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        seen = {"engine": self.server.port, "path": self.path, "headers": dict(self.headers), "size": len(body)}
        self.server.seen.append(seen)
        act = json.loads(body).get("act") if body.startswith(b"{") else None
        self.close_connection |= act is not None or self.server.frozen
        if self.headers["Upgrade"] and self.headers["Connection"] == "upgrade":
            self.wfile.write(b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: upgrade\r\n\r\n")
            self.wfile.writelines(self.rfile)
        elif act == "hang" or self.server.frozen:
            self.server.go_on.wait()
        elif act == "stream":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: first\n")
            self.server.go_on.wait()
            with suppress(OSError):
                self.wfile.write(b"data: last\n")
        elif act != "die":
            admitted = self.path == "/health" or self.headers["Authorization"] == f"Bearer {self.server.key}"
            answer = json.dumps(seen).encode()
            status = 200 if admitted else 401
            if self.server.answer:
                status, answer = self.server.answer(self.path, self.headers, body)
            elif self.path == "/version":
                answer = json.dumps({"version": self.server.version}).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

    do_POST = do_GET


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    text: str

    def json(self):
        return json.loads(self.text)

    def error(self):
        """The status and code of an error that has OpenAI's shape."""
        assert self.headers["Content-Type"] == "application/json"
        assert set(self.json()["error"]) == {"message", "type", "param", "code"}
        return self.status, self.json()["error"]["code"]


class Host:
    def __init__(self, root):
        self.root, self.layout, self.engine = root, Layout(root), Engine()
        self.http, self.https = free_port(), free_port()
        self.nginx = self.layout.config.parent
        for folder in ("sites-available", "sites-enabled", "conf.d"):
            (self.nginx / folder).mkdir(parents=True)
        self.layout.logs.mkdir(parents=True)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        self.layout.config.write_text(f"""
            load_module {JS_MODULE};
            user {getpass.getuser()};
            pid {root}/nginx.pid;
            error_log {self.layout.logs}/error.log;
            events {{
                # worker_connections 1;
                worker_connections 768;
            }}
            http {{
                access_log off;
                {JS_ENGINE or ""}
                {" ".join(f"{kind}_temp_path {root}/{kind};" for kind in kinds)}
                include {self.nginx}/conf.d/*.conf;
                include sites-enabled/*;
            }}
        """)
        self.chain, self.key = make_certificate(root / "tls", DOMAIN, "*.edge.test")
        self.values = {
            "domain": DOMAIN,
            "backends": [{"name": "chat", "servers": [self.engine.address]}],
            "engine_key": ENGINE_KEY,
            "certificate": self.chain,
            "certificate_key": self.key,
            "listen_addresses": ["127.0.0.1"],
            "http_port": self.http,
            "https_port": self.https,
            "usage": False,  # This engine counts nothing.
            "router": ROUTER,
        }

    def converge(self, check_mode=False, keys_only=False, peers=None, **values):
        return converge(self.layout, {**self.values, **values}, check_mode, keys_only, peers)

    def run_timer(self, job):
        """What systemd would run."""
        unit = (self.layout.units / f"sparkedge-edge-{job}.service").read_text()
        _, *arguments = shlex.split(unit.partition("ExecStart=")[2].splitlines()[0])
        subprocess.run([sys.executable, *arguments], check=True)

    def add_site(self, name, text):
        (self.nginx / "sites-available" / name).write_text(text)
        link = self.nginx / "sites-enabled" / name
        link.symlink_to(f"../sites-available/{name}")
        return link

    def add_neighbour(self, name, address="127.0.0.1"):
        return self.add_site(
            name,
            f"server {{ listen {address}:{self.http}; listen {address}:{self.https} ssl; server_name {name}.test;"
            f" ssl_certificate {self.chain}; ssl_certificate_key {self.key}; return 200 {name}; }}",
        )

    def run_nginx(self, *options):
        return subprocess.run(["nginx", "-c", self.layout.config, *options], capture_output=True, text=True)

    def start(self):
        started = self.run_nginx()
        assert started.returncode == 0, started.stderr
        wait_for((self.root / "nginx.pid").exists)

    def stop(self):
        self.engine.stop()
        with suppress(FileNotFoundError, ProcessLookupError):
            os.kill(int((self.root / "nginx.pid").read_text()), signal.SIGTERM)

    def files(self):
        paths = (path for path in self.nginx.rglob("*") if not path.is_dir())
        return {path: path.readlink() if path.is_symlink() else path.read_bytes() for path in paths}

    def connect(self, name=DOMAIN, tls=True, address="127.0.0.1", port=None):
        wire = socket.create_connection((address, port or (self.https if tls else self.http)), timeout=60)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context.wrap_socket(wire, server_hostname=name) if tls else wire

    def certificate(self, name=DOMAIN):
        with self.connect(name) as wire:
            return wire.getpeercert(binary_form=True)

    def open(self, path=CHAT, body=None, key=ENGINE_KEY, headers=(), method=None, name=DOMAIN, **where):
        """Send a request exactly as it is spelt, and return the response unread."""
        payload = json.dumps(body).encode() if isinstance(body, dict) else body or b""
        sent = {"Host": name, "Content-Length": len(payload), **({"Authorization": f"Bearer {key}"} if key else {})}
        lines = "".join(f"{header}: {value}\r\n" for header, value in {**sent, **dict(headers)}.items())
        with self.connect(name, **where) as wire:
            wire.sendall(
                f"{method or ('POST' if payload else 'GET')} {path} HTTP/1.1\r\n{lines}\r\n".encode() + payload
            )
            response = http.client.HTTPResponse(wire)
            response.begin()
        return response

    def ask(self, *arguments, **options):
        with self.open(*arguments, **options) as response:
            return Reply(response.status, response.headers, response.read().decode())

    def log(self):
        return [json.loads(line) for line in (self.layout.logs / "sparkedge.access.log").read_text().splitlines()]
