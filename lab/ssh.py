"""How Ansible reaches the lab: over SSH, relayed by the mirror, so that this machine needs no route to a host."""

from __future__ import annotations

import shlex
import subprocess

from lab import daemon
from lab.system import STATE, run
from lab.topology import MIRROR, USER, Host

SSH_CONFIG = STATE / "ssh_config"
_KEY = STATE / "id_ed25519"


def write_config() -> None:
    STATE.mkdir(parents=True, exist_ok=True)
    if not _KEY.exists():
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "sparkedge-lab", "-f", _KEY)
    relay = shlex.join([*daemon.command(), "exec", "-i", MIRROR.container, "nc", "-N"])
    # Another run may be reading it.
    draft = SSH_CONFIG.with_suffix(".new")
    draft.write_text(
        f"""\
User {USER}
IdentityFile "{_KEY}"
IdentitiesOnly yes
ProxyCommand {relay} %h %p
# Hosts are made anew all the time, and only the lab's Docker engine can reach them.
StrictHostKeyChecking no
UserKnownHostsFile /dev/null
LogLevel ERROR
ControlMaster auto
ControlPersist 120
ControlPath "{STATE}/ssh-%h"
ServerAliveInterval 15
"""
    )
    draft.replace(SSH_CONFIG)


def public_key() -> bytes:
    return _KEY.with_suffix(".pub").read_bytes()


def disconnect(host: Host) -> None:
    """End the shared SSH connection to a host, which would otherwise outlive it."""
    if SSH_CONFIG.exists():
        command = ["ssh", "-F", str(SSH_CONFIG), "-O", "exit", host.name]
        subprocess.run(command, capture_output=True, check=False)
