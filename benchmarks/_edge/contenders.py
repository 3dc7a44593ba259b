"""The servers under test, all on loopback, and all stopped when the bench is left."""

from __future__ import annotations

import json
import os
import signal
import socket
import ssl
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from ansible_collections.sparkedge.inference.plugins.module_utils._edge.reader.tree import load
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.site import render, variables, workers
from ansible_collections.sparkedge.inference.plugins.module_utils._usage.meter import FOLDER_VARIABLE
from lab.system import free_port, wait_for

from .client import KEY, Address

ROOT = Path(__file__).parents[2]
ROUTER = ROOT / "roles/edge_nginx/files/router.js"
FULL_PARSE = Path(__file__).with_name("full_parse.js")
UVICORN = "uvicorn[standard]==0.58.0"
LITELLM = "litellm[proxy]==1.108.22"
LITELLM_LOOKUPS = ("ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "MODEL_COST_MAP", "POLICY_TEMPLATES")
ENGINE_KEEP_ALIVE = 5  # As in vLLM.
RECIPE_POOL = 32

# Debian's settings, but with one worker, so that all clients share it.
MAIN = """
load_module /usr/lib/nginx/modules/ngx_http_js_module.so;
{user}
daemon off;
worker_processes 1;
pid nginx.pid;
error_log error.log;
events {{
    worker_connections 768;
}}
http {{
    sendfile on;
    tcp_nopush on;
    ssl_protocols TLSv1.2 TLSv1.3;
    access_log access.log;
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;
    include entry.conf;
}}
"""
# The usual hand-written proxy for vLLM: a pool, no buffering, long timeouts, and no keys, limits or routing.
RECIPE = """
upstream engine {{ keepalive {pool}; server 127.0.0.1:{engine}; }}
server {{
    listen 127.0.0.1:{port} ssl;
    ssl_certificate {chain};
    ssl_certificate_key {key};
    client_max_body_size 64m;
    proxy_buffering off;
    proxy_read_timeout 1h;
    proxy_send_timeout 1h;
    proxy_http_version 1.1;
    proxy_set_header Host $host;
    proxy_set_header Connection "";
    proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
    location /v1/ {{ proxy_pass http://engine; }}
}}
"""


@dataclass(frozen=True)
class Engine(Address):
    pid: int = 0

    def peak_mb(self) -> float:
        return _peak_mb(self.pid)


@dataclass(frozen=True)
class Nginx(Address):
    pid: int = 0

    def peak_mb(self) -> float:
        return sum(_peak_mb(int(worker)) for worker in self._workers())

    def reload(self) -> None:
        """Returns once the new worker exists."""
        before = self._workers()
        os.kill(self.pid, signal.SIGHUP)
        wait_for(lambda: bool(self._workers() - before), "nginx to reload")

    def _workers(self) -> set[str]:
        return set(subprocess.run(["pgrep", "-P", str(self.pid)], capture_output=True, text=True).stdout.split())


class Bench(ExitStack):
    def start(self) -> None:
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self._chain, self._key = str(self._folder / "chain.pem"), str(self._folder / "key.pem")
        request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=edge.test"
        files = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", self._chain, "-keyout", self._key]
        subprocess.run([*request.split(), *files], check=True, capture_output=True)
        self._tls = ssl.create_default_context(cafile=self._chain)
        self._tls.set_ecdh_curve("prime256v1")  # Its handshake is the cheaper one, and thousands are needed.
        self.direct = self._engine()
        self._engines = {"chat": self.direct.port, "other": self._engine().port}

    def recipe(self) -> Nginx:
        folder, port = self._new_folder(), free_port()
        site = RECIPE.format(pool=RECIPE_POOL, engine=self.direct.port, port=port, chain=self._chain, key=self._key)
        return self._nginx(folder, port, site)

    def edge(self, router: Path | None = None, worker_connections: int = 0, usage: bool = False) -> Nginx:
        """The role's own configuration with 20 keys, each with both limits. With a router it has two models.

        With `usage`, it has the engine count tokens, and each key has a daily limit.
        """
        folder, port = self._new_folder(), free_port()
        keys = [*(f"{KEY}-{number}" for number in range(19)), KEY]
        limits = {"requests_per_minute": 60_000, "max_streams": 5_000, **({"tokens_per_day": 10**12} if usage else {})}
        backends = [
            {"name": name, "served_names": [name], "task": "generate", "servers": [f"127.0.0.1:{engine}"]}
            for name, engine in self._engines.items()
        ]
        values = {
            "domain": "edge.test",
            "backends": backends if router else backends[:1],
            "engine_key": KEY,
            "clients": [{"name": f"client{index}", "key": key, **limits} for index, key in enumerate(keys)],
            "usage": usage,
            "http_port": 0,
            "https_port": port,
            "certificate": self._chain,
            "certificate_key": self._key,
            "router": router.read_text() if router else "",
        }
        place = render.Placement(
            folder, folder, folder, addresses={port: ["127.0.0.1"]}, certificate=(self._chain, self._key)
        )
        for name, text in render.render(variables.parse(values), place).items():
            (folder / name).write_text(text)
        return self._nginx(folder, port, render.entry(folder), worker_connections)

    def litellm(self) -> Address:
        """One worker, one key and no database."""
        port, config = free_port(), self._new_folder() / "config.yaml"
        models = [
            {
                "model_name": name,
                "litellm_params": {"model": f"hosted_vllm/{name}", "api_base": f"http://127.0.0.1:{engine}/v1"},
            }
            for name, engine in self._engines.items()
        ]
        config.write_text(json.dumps({"model_list": models, "general_settings": {"master_key": KEY}}))
        # Whatever it might still look up goes to a port of ours on which nothing listens.
        closed = self.enter_context(socket.socket())
        closed.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
        env = {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": "127.0.0.1", "DO_NOT_TRACK": "1"}
        env |= {f"LITELLM_LOCAL_{name}": "True" for name in LITELLM_LOOKUPS}
        options = f"--host 127.0.0.1 --port {port} --telemetry False".split()
        files = ["--config", str(config), "--ssl_certfile_path", self._chain, "--ssl_keyfile_path", self._key]
        self._serve([install("litellm", LITELLM), *options, *files], port, env)
        return Address(port, self._tls)

    def _engine(self) -> Engine:
        port = free_port()
        options = f"--port {port} --timeout-keep-alive {ENGINE_KEEP_ALIVE} --lifespan off --no-access-log".split()
        command = [install("uvicorn", UVICORN), "engine:metered", "--app-dir", str(FULL_PARSE.parent), *options]
        env = {"PYTHONPATH": str(ROOT / "collections"), FOLDER_VARIABLE: str(self._new_folder()), "VLLM_API_KEY": KEY}
        return Engine(port, pid=self._serve(command, port, env))

    def _nginx(self, folder: Path, port: int, site: str, worker_connections: int = 0) -> Nginx:
        config = folder / "nginx.conf"
        config.write_text(MAIN.format(user="user root;" if os.geteuid() == 0 else ""))
        (folder / "entry.conf").write_text(site)
        if worker_connections:
            for path, file in workers.raised_limits(load(config), config, worker_connections).items():
                path.write_text(file.text)
        return Nginx(port, self._tls, self._serve(["/usr/sbin/nginx", "-p", str(folder), "-c", str(config)], port))

    def _new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._folder))

    def _serve(self, command: list[str], port: int, env: Mapping[str, str] | None = None) -> int:
        log = self._folder / f"{port}.log"
        with log.open("wb") as output:
            process = subprocess.Popen(command, cwd=self._folder, env=env or {}, stdout=output, stderr=output)
        self.callback(stop, process)

        def listens() -> bool:
            if process.poll() is not None:
                sys.exit(f"{command[0]} stopped:\n{log.read_text()}")
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        wait_for(listens, f"{command[0]} to listen")
        return process.pid


def _peak_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1000


def install(program: str, requirement: str) -> str:
    """The program's path, in an environment of its own."""
    home = ROOT / ".cache/bench" / program
    uv = str(Path(sys.executable).with_name("uv"))
    if not (home / "bin" / program).exists():
        subprocess.run([uv, "venv", "--quiet", "--allow-existing", "--python", sys.executable, home], check=True)
        subprocess.run([uv, "pip", "install", "--quiet", "--python", home, requirement], check=True)
    return str(home / "bin" / program)


def stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(10)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
