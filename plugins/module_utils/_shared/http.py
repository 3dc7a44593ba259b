"""A small client for OpenAI-style endpoints. One deadline covers a whole request, and no proxy is ever used."""

from __future__ import annotations

import http.client
import json
import socket
import ssl
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from .errors import SparkedgeError
from .form import encode


class NoAnswer(SparkedgeError):
    """The connection failed, broke, or outlasted its deadline."""


@dataclass(frozen=True)
class Reply:
    status: int
    text: str

    def json(self) -> Any:
        try:
            return json.loads(self.text)
        except ValueError as error:
            raise SparkedgeError(f"The answer is not JSON: {self.text[:200]!r}") from error

    def events(self) -> list[dict[str, Any]]:
        """The objects of a server-sent event stream."""
        data = (line[len("data:") :].strip() for line in self.text.split("\n") if line.startswith("data:"))
        return [Reply(self.status, item).json() for item in data if item != "[DONE]"]


@dataclass(frozen=True)
class Endpoint:
    url: str
    key: str = field(default="", repr=False)
    timeout: float = 60
    ca_file: str | None = None

    def request(self, path: str, body: Any = None, headers: Mapping[str, str] | None = None) -> Reply:
        """GET `path`, or POST `body` to it."""
        content_type, payload = ("application/json", None) if body is None else encode(body)
        sent = {"Content-Type": content_type, **({"Authorization": f"Bearer {self.key}"} if self.key else {})}
        connection = self._connection()
        late = threading.Event()
        try:
            connection.connect()
            # A socket's own timeout starts again at every byte, so a trickle would never end.
            alarm = threading.Timer(self.timeout, _cut, (connection.sock, late))
            alarm.start()
            try:
                method = "GET" if body is None else "POST"
                connection.request(method, urlsplit(self.url).path + path, payload, {**sent, **(headers or {})})
                response = connection.getresponse()
                text = response.read().decode(errors="replace")
            finally:
                alarm.cancel()
            if late.is_set():
                raise socket.timeout
        except (OSError, http.client.HTTPException) as error:
            timed_out = late.is_set() or isinstance(error, socket.timeout)
            cause = f"no whole answer within {self.timeout:g} s" if timed_out else str(error)
            raise NoAnswer(f"{self.url}{path}: {cause}") from error
        finally:
            connection.close()
        return Reply(response.status, text)

    def expect(self, path: str, body: Any = None) -> Reply:
        """A request that must get status 200."""
        reply = self.request(path, body)
        if reply.status != http.client.OK:
            raise SparkedgeError(f"{self.url}{path} answered {reply.status}: {reply.text.strip()[:500]}")
        return reply

    def _connection(self) -> http.client.HTTPConnection:
        parts = urlsplit(self.url)
        if parts.scheme == "https":
            context = ssl.create_default_context(cafile=self.ca_file)
            return http.client.HTTPSConnection(parts.netloc, timeout=self.timeout, context=context)
        return http.client.HTTPConnection(parts.netloc, timeout=self.timeout)


def _cut(connection: socket.socket, late: threading.Event) -> None:
    late.set()
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
