"""The Docker engine under the lab: one that is running already, or else a private one."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
from pathlib import Path

import docker
import requests

from lab.cache import fingerprint
from lab.system import CACHE, LabError, locked, run, say, wait_for

# Not in the cache, because the path of a socket must be short.
_RUNTIME = Path(f"/run/sparkedge-lab-{fingerprint(str(CACHE))}").resolve()
_PID_FILE = _RUNTIME / "docker.pid"
_PRIVATE_ADDRESS = f"unix://{_RUNTIME}/docker.sock"
_USUAL_ADDRESS = os.environ.get("DOCKER_HOST") or "unix:///var/run/docker.sock"
_TIMEOUT_SECONDS = 600


def address() -> str | None:
    """Where an engine answers, if any does."""
    return next(filter(_answers, (_PRIVATE_ADDRESS, _USUAL_ADDRESS)), None)


def _answers(candidate: str) -> bool:
    try:
        docker.DockerClient(candidate, version="auto").close()
    except (docker.errors.DockerException, requests.RequestException):
        return False
    return True


def running_address() -> str:
    found = address()
    if found is None:
        raise LabError("the lab is not running: start it with `make demo` or `lab/ctl up HOST...`")
    return found


def connect() -> docker.DockerClient:
    return docker.DockerClient(running_address(), version="auto", timeout=_TIMEOUT_SECONDS)


def command() -> list[str]:
    """The start of a `docker` command line for the lab's engine."""
    return ["docker", "--host", running_address()]


def start() -> None:
    """Start the private engine unless one answers. Its own network namespace has no link to the machine's."""
    with locked("daemon"):
        if address() is not None:
            return
        if os.geteuid() != 0:
            raise LabError("no Docker engine answers, and only root can start the lab's own")
        say("starting a private Docker engine")
        shutil.rmtree(_RUNTIME, ignore_errors=True)
        _RUNTIME.mkdir(exist_ok=True)
        (_RUNTIME / "daemon.json").write_text("{}")
        dockerd = [
            "dockerd",
            f"--config-file={_RUNTIME}/daemon.json",
            f"--host={_PRIVATE_ADDRESS}",
            f"--pidfile={_PID_FILE}",
            f"--exec-root={_RUNTIME}/exec",
            f"--data-root={CACHE}/docker",
            "--bridge=none",
            "--iptables=false",
            "--ip-forward=false",
        ]
        run("dockerd", "--version")
        # A new namespace copies the machine's ip_forward, which would route between the lab's networks.
        isolate = 'echo 0 > /proc/sys/net/ipv4/ip_forward && ip link set lo up && exec "$@"'
        log = CACHE / "dockerd.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                ["unshare", "--net", "--mount", "sh", "-c", isolate, "sh", *dockerd],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd="/",
                start_new_session=True,
            )
        wait_for(lambda: process.poll() is not None or _answers(_PRIVATE_ADDRESS), "the Docker engine")
        if process.returncode is not None:
            raise LabError(f"the Docker engine did not start:\n{log.read_text()[-3000:]}")


def stop() -> None:
    """End the private engine, and with it its namespaces. An engine that the lab did not start is left alone."""
    if _answers(_PRIVATE_ADDRESS):
        os.kill(int(_PID_FILE.read_text()), signal.SIGTERM)
        wait_for(lambda: not _PID_FILE.exists(), "the Docker engine to end")
        shutil.rmtree(_RUNTIME, ignore_errors=True)
