"""One SSH session to a Spark, asked for its memory again and again, and reopened when it breaks."""

from __future__ import annotations

import json
import os
import re
import select
import shlex
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ...._shared.paths import RUNTIME
from ...._shared.process import NOT_FOUND, attempt
from ...guard.gauge import KIB_PER_GIB
from ...guard.service import ARMED
from ...guard.workloads import WORKLOADS
from .recording import DOWN, NO_SSH, UNKNOWN, UP, Reading

# Shell built-ins only: a starved host can no longer start a process, but one that runs can still answer.
# Each line from the laptop gets every file back on a line of its own.
REMOTE_LOOP = (
    f"while read -r _; do for file in /proc/meminfo {ARMED} {WORKLOADS}/*.json {RUNTIME}/status.json; do "
    '{ while read -r line; do printf "%s " "$line"; done <"$file"; } 2>/dev/null; echo; done; echo END; done'
)
SSH_OPTIONS = ("BatchMode=yes", "ConnectTimeout=5", "ServerAliveInterval=5", "ServerAliveCountMax=3")
LOGIN_PATIENCE_S = 10
ANSWER_PATIENCE_S = 3
# A silent session is kept this long, because it has better odds on a starved host than a new login.
SILENCE_LIMIT_S = 30


class Link:
    def __init__(self, host: str, ssh: Sequence[str]) -> None:
        """With no `ssh`, the Spark is this machine."""
        self.host = host
        self.models: list[dict[str, Any]] = []  # as the Spark's status has them
        self.complaint = ""  # ssh's last error
        self._ssh = ssh
        self._session: _Session | None = None
        # An alias in ~/.ssh/config means nothing to ping.
        resolved = ssh and re.search(r"^hostname (\S+)", attempt(*ssh, "-G", "--", host).stdout, re.MULTILINE)
        self._address = resolved[1] if resolved else host.rpartition("@")[2]

    def look(self) -> Reading:
        patience_s = ANSWER_PATIENCE_S if self._session else LOGIN_PATIENCE_S
        session = self._session = self._session or _Session(self._ssh, self.host)
        answer = session.ask(patience_s)
        self.models = next((one["models"] for one in _documents(answer or "") if "models" in one), [])
        if answer and (reading := parse(self.host, answer)):
            self.complaint = ""
            return reading
        if answer or session.is_lost():
            self.complaint = "It has no /proc/meminfo." if answer else session.last_error()
            self.close()
        return Reading(time.time(), self.host, self._ping())

    def close(self) -> None:
        if self._session:
            self._session.close()
        self._session = None

    def _ping(self) -> str:
        # The limit is ours, since ping's own flag for it differs between Linux and macOS.
        status = attempt("ping", "-c", "1", "--", self._address, timeout=2).returncode
        return NO_SSH if status == 0 else UNKNOWN if status == NOT_FOUND else DOWN


class _Session:
    def __init__(self, ssh: Sequence[str], host: str) -> None:
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (close() ends it)
        loop, options = ["sh", "-c", REMOTE_LOOP], (f"-o{option}" for option in SSH_OPTIONS)
        self._process = subprocess.Popen(
            [*ssh, "-T", *options, "--", host, shlex.join(loop)] if ssh else loop,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            bufsize=0,
        )
        self._received = b""
        self._asked_at: float | None = None
        self._closed = False

    def ask(self, patience_s: float) -> str | None:
        """The answer, or None. A question that is still open is waited for and not asked again."""
        assert self._process.stdin and self._process.stdout
        if self._asked_at is None:
            self._asked_at = time.monotonic()
            with suppress(BrokenPipeError):
                self._process.stdin.write(b"\n")
        deadline = time.monotonic() + patience_s
        while b"\nEND\n" not in self._received:
            if (
                self._closed
                or not select.select([self._process.stdout], [], [], max(deadline - time.monotonic(), 0))[0]
            ):
                return None
            chunk = os.read(self._process.stdout.fileno(), 65536)
            self._received, self._closed = self._received + chunk, not chunk
        answer, _, self._received = self._received.partition(b"\nEND\n")
        self._asked_at = None
        return answer.decode(errors="replace")

    def is_lost(self) -> bool:
        return self._closed or (self._asked_at is not None and time.monotonic() - self._asked_at > SILENCE_LIMIT_S)

    def last_error(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        self._errors.seek(0)
        return _printable(self._errors.read().decode(errors="replace").strip().rpartition("\n")[2])

    def close(self) -> None:
        with self._errors, self._process:
            self._process.kill()


def parse(host: str, answer: str) -> Reading | None:
    sizes = {name: int(kib) / KIB_PER_GIB for name, kib in re.findall(r"\bMem(\w+): +(\d+) kB", answer)}
    if not {"Available", "Free", "Total"} <= sizes.keys():
        return None
    documents = _documents(answer)
    floor = next((document["floor_gib"] for document in documents if "floor_gib" in document), None)
    engines = [document for document in documents if document.get("kind") == "engine"]
    forecast, phase = None, ""
    if engines:
        engine = max(engines, key=lambda engine: (engine["starting"], engine["since"]))
        forecast = engine["forecast_available_gib"]
        phase = (engine["phases"][-1][1] if engine["phases"] else "starting") if engine["starting"] else "serving"
    return Reading(
        time.time(), host, UP, sizes["Available"], sizes["Free"], sizes["Total"], floor, forecast, _printable(phase)
    )


def _documents(answer: str) -> list[dict[str, Any]]:
    documents = []
    for line in answer.splitlines():
        with suppress(ValueError):  # A login script may print anything.
            documents += [json.loads(line)] if line.startswith("{") else []
    return documents


def _printable(text: str) -> str:
    return "".join(filter(str.isprintable, text))
