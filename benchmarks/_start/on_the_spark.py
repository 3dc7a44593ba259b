"""Runs on a Spark. Starts its one model from a cold page cache, as argv[1] says, and prints what each part took."""

from __future__ import annotations

import json
import os
import re
import secrets
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

KEY = Path("/etc/sparkedge/.env").read_text().split("'")[1]
(FOLDER,) = Path("/var/lib/sparkedge/releases").glob("sleeper-*")
COMPOSE = ["docker", "compose", "--project-directory", str(FOLDER)]
CONTAINER = "sparkedge-sleeper-8000"


def run(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout


def wait_for(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 600
    while time.monotonic() < deadline:
        with suppress(OSError):
            if condition():
                return
        time.sleep(0.1)
    sys.exit("Waited in vain for the engine to start or stop.")


def chat() -> float:
    briefing = {"role": "system", "content": f"{secrets.randbelow(10**6):06} is your number. You help a programmer."}
    messages = [briefing, {"role": "user", "content": "Describe a linked list."}]
    body = {
        "messages": messages,
        "stream": True,
        "temperature": 0.8,
        "top_p": 0.95,
        "max_tokens": 16,
        "ignore_eos": True,
    }
    headers = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}
    began = time.monotonic()
    request = urllib.request.Request("http://127.0.0.1:8000/v1/chat/completions", json.dumps(body).encode(), headers)
    urllib.request.urlopen(request).read()
    return time.monotonic() - began


def chill() -> None:
    os.sync()
    for file in Path("/srv/huggingface/hub").glob("*/snapshots/*/*.safetensors"):
        with file.open("rb") as opened:
            os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def figures(began: float) -> dict[str, float]:
    seconds, chats = time.monotonic() - began, [chat() for _ in range(10)]
    (weights,) = re.findall(r"Loading weights took ([\d.]+)", run("docker", "logs", CONTAINER))
    return {"start": seconds, "first": chats[0], "tenth": chats[-1], "weights": float(weights)}


def bare() -> dict[str, float]:
    run("systemctl", "stop", "sparkedge-supervisor")
    chill()
    began = time.monotonic()
    run(*COMPOSE, "up", "--detach", "--force-recreate")
    wait_for(lambda: urllib.request.urlopen("http://127.0.0.1:8000/health"))
    found = figures(began)
    run(*COMPOSE, "down", "--timeout=0")
    run("systemctl", "start", "sparkedge-supervisor")
    return found


def woken() -> dict[str, float]:
    """It asks as the edge does."""
    chill()
    began = time.monotonic()
    headers = {"Authorization": f"Bearer {KEY}", "X-Sparkedge-Model": "sleeper sleeper"}
    urllib.request.urlopen(urllib.request.Request("http://127.0.0.1:8791/", headers=headers))
    return figures(began)


wait_for(lambda: CONTAINER not in run("docker", "ps", "--all"))
time.sleep(5)  # for the supervisor to listen, and the last engine's memory to settle
print(json.dumps({"bare": bare, "woken": woken}[sys.argv[1]]()))
