"""The one client that every contender is measured with."""

from __future__ import annotations

import json
import socket
import ssl
from collections.abc import Iterator
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPSConnection

KEY = "sk-benchmark-0123456789abcdef0123456789abcdef"
FAILURES = (OSError, HTTPException)


@dataclass(frozen=True)
class Address:
    port: int
    tls: ssl.SSLContext | None = None

    def connect(self) -> HTTPConnection:
        connection = (
            HTTPSConnection("127.0.0.1", self.port, timeout=120, context=self.tls)
            if self.tls
            else HTTPConnection("127.0.0.1", self.port, timeout=120)
        )
        connection.connect()
        connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection


def prompt(count: int = 1, gap: float = 0, model: str = "chat") -> bytes:
    """In the order of the OpenAI SDK."""
    messages = [{"role": "user", "content": f"{count} {gap}"}]
    return json.dumps({"messages": messages, "model": model, "stream": True}).encode()


def post(connection: HTTPConnection, body: bytes, path: str = "/v1/chat/completions") -> None:
    connection.request("POST", path, body, {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"})


def tokens(connection: HTTPConnection) -> Iterator[float]:
    """For each token as it arrives, the time at which the engine sent it. Raises unless the stream ends properly."""
    response = connection.getresponse()
    if response.status != 200:
        raise HTTPException(f"{response.status} {response.read()[:300]!r}")
    done = False
    for line in response:
        done = done or line.startswith(b"data: [DONE]")
        if b"@" in line:
            yield float(line.split(b"@")[1])
    if not done:
        raise HTTPException("The stream was cut.")
