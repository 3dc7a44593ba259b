"""The relay before an engine that cannot load our meter. It has the model's port and the key, and counts the tokens.

The engine listens on loopback with no key, so no log or process list of its own can show one.
"""

from __future__ import annotations

import http.client
import json
import re
import select
import socket
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from ..._shared.errors import SparkedgeError
from ..._shared.http import Endpoint
from ..._shared.model.engines.kind import LOOPBACK
from ..._shared.model.task import GENERATE, TASKS
from ..._usage.ledger import Ledger
from ..._usage.meter import has_key
from ..._usage.totals import ACCOUNT, ACCOUNT_HEADER, ROUTE
from .counting import Answer
from .request import Request, prepare

LARGEST_BODY = 256 * 1024**2
ASKING_SECONDS = 30
BYTES_PER_TOKEN = 4
# Its other routes may load weights or write files, and it would serve them to anybody.
_ROUTES = re.compile(
    "|".join(route.replace("*", r"[\w-]+") for task in TASKS.values() for route in task.routes)
    + "|(/v1)?/(de)?tokenize|/infill|/v1/audio/speech"
)
_GENERATING = {*GENERATE.routes, "/infill"} - {"/v1/messages/count_tokens"}
_PASSED_ON = ("anthropic-beta", "anthropic-version", "content-type")


@dataclass(frozen=True)
class Upstream:
    port: int
    key: str = field(repr=False)  # what we ask of a client
    context: int  # 0 where only the engine knows it
    media_domains: Collection[str] = ()


class Relay(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, port: int, upstream: Upstream, ledger: Ledger) -> None:
        super().__init__(("", port), _Handler)
        self.upstream, self.ledger, self.lock = upstream, ledger, threading.Lock()
        self.engine = Endpoint(f"http://{LOOPBACK}:{upstream.port}", timeout=ASKING_SECONDS)
        self.running: set[Answer] = set()
        self.pieces = 0  # of answers, so far
        self._card: dict[str, Any] = {}

    def card(self) -> dict[str, Any]:
        """The engine's name for its model, and its context. It raises until the engine is up."""
        if not self._card:
            try:
                own = self.engine.expect("/v1/models").json()["data"][0]
                context = own.get("max_model_len") or own.get("meta", {}).get("n_ctx") or self.upstream.context
                self._card = {"id": own["id"], "object": "model", "max_model_len": context or None}
            except (AttributeError, LookupError, TypeError) as error:
                raise SparkedgeError("The engine's /v1/models lists no model.") from error
        return self._card

    def is_healthy(self) -> bool:
        """An engine need not have /health."""
        with suppress(SparkedgeError):
            return self.engine.request("/health").status < HTTPStatus.INTERNAL_SERVER_ERROR and bool(self.card())
        return False

    def metrics(self) -> str:
        own = self.engine.request("/metrics")
        ours = f"sparkedge:pieces_total {self.pieces}\nsparkedge:num_requests_running {len(self.running)}\n"
        return ours + (own.text if own.status == HTTPStatus.OK else "")

    def report(self) -> object:
        with self.lock:
            return self.ledger.report()

    @contextmanager
    def charging(self, answer: Answer) -> Iterator[None]:
        self.running.add(answer)
        try:
            yield
        finally:
            with self.lock:
                self.running.discard(answer)
                answer.has_ended = True
                self.ledger.visits.update([answer] if answer.client else [])
                self.ledger.settle()


class _Handler(BaseHTTPRequestHandler):
    server: Relay
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 3600

    def do_GET(self) -> None:
        self.close_connection = True  # So a port that drains soon has no connection left.
        # Where the engine is gone, the edge sees what it sees of any engine that dies: a broken connection.
        with suppress(SparkedgeError, OSError, http.client.HTTPException):
            self._serve(self.path.partition("?")[0])

    do_POST = do_GET

    def _serve(self, route: str) -> None:
        relay, length = self.server, self.headers["Content-Length"] or "0"
        if route == "/health":
            return self._reply(HTTPStatus.OK if relay.is_healthy() else HTTPStatus.SERVICE_UNAVAILABLE, "")
        if route == "/metrics":
            return self._reply(HTTPStatus.OK, relay.metrics(), "text/plain")
        if self.headers["Transfer-Encoding"] or not length.isdecimal() or int(length) > LARGEST_BODY:
            return self._refuse(HTTPStatus.BAD_REQUEST, f"A body needs a Content-Length of at most {LARGEST_BODY}.")
        if not has_key(self.headers["Authorization"] or "", relay.upstream.key):
            # A connection that is closed with bytes unread is reset, and the edge would miss the 401.
            for start in range(0, int(length), 2**16):
                self.rfile.read(min(2**16, int(length) - start))
            return self._refuse(HTTPStatus.UNAUTHORIZED, "Unauthorized")
        body = self.rfile.read(int(length))
        if route == ROUTE:
            return self._reply(HTTPStatus.OK, json.dumps(relay.report()))
        if route == "/v1/models":
            return self._reply(HTTPStatus.OK, json.dumps({"object": "list", "data": [relay.card()]}))
        if not _ROUTES.fullmatch(route):
            return self._refuse(HTTPStatus.NOT_FOUND, "This model's engine is not offered on that route.")
        return self._take(route, body)

    def _take(self, route: str, body: bytes) -> None:
        card, is_upload = self.server.card(), self.headers.get_content_maintype() == "multipart"
        try:
            is_opaque = not body or (is_upload and route.startswith("/v1/audio/"))
            domains = self.server.upstream.media_domains
            request = Request(body) if is_opaque else prepare(route, body, card["id"], domains)
        except SparkedgeError as error:
            return self._refuse(HTTPStatus.BAD_REQUEST, str(error))
        account = re.fullmatch(ACCOUNT, self.headers[ACCOUNT_HEADER] or "", re.ASCII)
        guess = min(len(body) // BYTES_PER_TOKEN, card["max_model_len"] or len(body)) if route in _GENERATING else 0
        answer = Answer(account[1] if account else "", account[2] if account else "", guessed_prompt=guess)
        with self.server.charging(answer), self._engine() as engine:
            headers = {name: self.headers[name] for name in _PASSED_ON if self.headers[name]}
            engine.request(self.command, route, request.body or None, headers)
            return self._pass_on(engine.getresponse(), answer, request.hides_usage)

    def _pass_on(self, response: http.client.HTTPResponse, answer: Answer, hides_usage: bool) -> None:
        answer.is_taken = response.status == HTTPStatus.OK
        kind = response.headers["Content-Type"] or "application/json"
        self._begin(response.status, {"Content-Type": kind, "Transfer-Encoding": "chunked"})
        if kind.startswith("text/event-stream"):
            for event in _events(response):
                data = b"".join(re.findall(rb"(?m)^data:(?! ?\[DONE\])(.*)", event))
                if not (data and answer.read(data) and hides_usage):
                    self._send(event)
        elif whole := response.read():
            answer.read(whole)
            self._send(whole)
        self._send(b"")
        if answer.is_taken and answer.guessed_prompt and not answer.usage:
            self.server.ledger.counting_fault = "It reports no usage, so its counts are estimates."

    @contextmanager
    def _engine(self) -> Iterator[http.client.HTTPConnection]:
        """A connection that ends when the client leaves, so that the engine stops its work."""

        def watch(own: socket.socket) -> None:
            with suppress(OSError, ValueError):  # Both end soon after the answer.
                select.select([self.connection], [], [])
                own.shutdown(socket.SHUT_RDWR)

        with closing(http.client.HTTPConnection(LOOPBACK, self.server.upstream.port)) as engine:
            engine.connect()
            with engine.sock.dup() as own:
                threading.Thread(target=watch, args=(own,), daemon=True).start()
                yield engine

    def _send(self, piece: bytes) -> None:
        self.server.pieces += 1
        self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))

    def _refuse(self, status: HTTPStatus, message: str) -> None:
        error = {"message": message, "type": "invalid_request_error", "param": None, "code": status.value}
        self._reply(status, json.dumps({"error": error}))

    def _reply(self, status: HTTPStatus, text: str, kind: str = "application/json") -> None:
        self._begin(status, {"Content-Type": kind, "Content-Length": str(len(text.encode()))})
        self.wfile.write(text.encode())

    def _begin(self, status: int, headers: Mapping[str, str]) -> None:
        self.send_response_only(status)
        for name, value in {**headers, "Connection": "close"}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_: object, **__: object) -> None:
        """The edge logs every request."""


def _events(response: http.client.HTTPResponse) -> Iterator[bytes]:
    """Each with the blank line that ends it. Unlike readline, read1 raises where a stream breaks off."""
    rest = b""
    while piece := response.read1():
        *events, rest = re.split(rb"(?<=\n\n)|(?<=\n\r\n)", rest + piece)
        yield from events
    if rest:
        yield rest
