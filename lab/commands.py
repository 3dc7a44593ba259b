"""Command lines that reach into the lab, shared by lab/ctl, lab/play, lab/client and the tests."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from lab import daemon, hosts
from lab.system import CACHE, CHECKOUT, SOURCE, LabError
from lab.topology import CLIENT, Host

LAB_VARIABLES = SOURCE / "variables.yml"
DEMO_INVENTORY = SOURCE / "inventory"

_TOOLS = Path(sys.executable).parent
_TRUSTED = "/etc/ssl/certs/ca-certificates.crt"


def playbook(arguments: Sequence[str], inventory: str | Path) -> list[str]:
    return [str(_TOOLS / "ansible-playbook"), f"--inventory={LAB_VARIABLES}", f"--inventory={inventory}", *arguments]


def ansible_environment() -> dict[str, str]:
    return {
        "ANSIBLE_CONFIG": os.environ.get("ANSIBLE_CONFIG") or str(CHECKOUT / "ansible.cfg"),
        "ANSIBLE_STDOUT_CALLBACK": "default",  # The tests read its tasks and its recap.
        "LAB_CACHE": str(CACHE),
        "PATH": f"{_TOOLS}{os.pathsep}{os.environ['PATH']}",
    }


def on_host(host: Host, command: Sequence[str], terminal: bool = False, variables: Iterable[str] = ()) -> list[str]:
    """`variables` are names that are passed on from the environment, so that no value shows in a process list."""
    options = ["--interactive", *(["--tty"] if terminal else []), *(f"--env={name}" for name in variables)]
    return [*daemon.command(), "exec", *options, host.container, *command]


def on_client(command: Sequence[str], variables: Iterable[str], terminal: bool = False) -> list[str]:
    return on_host(CLIENT, command, terminal, variables)


def client_environment(edge: Host, spark: Host | None) -> dict[str, str]:
    """What a user of the endpoint is told. Key and model are empty until something is deployed."""
    first_key = _read(edge, "/var/lib/sparkedge-edge/api-key").strip()
    return {
        "OPENAI_BASE_URL": f"https://{edge.public_name}/v1",
        "OPENAI_API_KEY": first_key or (engine_key(spark) if spark else ""),
        "OPENAI_MODEL": _first_model(spark) if spark else "",
        "SSL_CERT_FILE": _TRUSTED,
        "REQUESTS_CA_BUNDLE": _TRUSTED,
    }


def engine_key(spark: Host) -> str:
    return _read(spark, "/etc/sparkedge/.env").partition("VLLM_API_KEY=")[2].partition("\n")[0].strip("'\"")


def _first_model(spark: Host) -> str:
    models = json.loads(_read(spark, "/run/sparkedge/status.json") or "{}").get("models")
    return str(models[0]["name"]) if models else ""


def _read(host: Host, path: str) -> str:
    try:
        return hosts.execute(host, "cat", path)
    except LabError:
        return ""
