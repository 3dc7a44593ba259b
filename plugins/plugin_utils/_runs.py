"""The name of a run, as the Sparks' locks know it."""

from __future__ import annotations

import hashlib
import hmac
import multiprocessing
import os
import socket
from contextlib import suppress


def this_run() -> str:
    """Ansible does each task in a process of its own. All inherit one random key from the run's main process."""
    token = hashlib.sha256(multiprocessing.current_process().authkey).hexdigest()[:8]
    main = multiprocessing.parent_process()
    return f"{socket.gethostname()}:{main.pid if main else os.getpid()}:{token}"


def token_for(purpose: str) -> str:
    """A secret that every task of this run can work out, and nobody else."""
    return hmac.new(multiprocessing.current_process().authkey, purpose.encode(), "sha256").hexdigest()


def has_ended(run: str) -> bool:
    """Known only for a run on this controller."""
    if run.split(":")[0] == socket.gethostname():
        try:
            with suppress(PermissionError):  # another user's
                os.kill(int(run.split(":")[1]), 0)
        except ProcessLookupError:
            return True
    return False


def describe(run: str) -> str:
    controller, process, _ = run.split(":")
    return f"process {process} on {controller}"
