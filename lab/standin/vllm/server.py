"""vLLM's HTTP routes. molecule/default/tests/test_contract.py holds them to the real ones."""

from __future__ import annotations

import argparse
import json
import os
import threading
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain

from . import __version__, answers
from .dialects import DIALECTS
from .faults import Faults

_METRICS = ("num_requests_running", "num_requests_waiting", "generation_tokens_total", "prompt_tokens_total")
_INFERENCE = ("/v1/chat/completions", "/v1/completions", "/v1/embeddings", "/invocations", *DIALECTS)
_KEEP_ALIVE_SECONDS = 5
# With the collection's class loaded, every other route asks for the key, and there is one for the token counts.
_OPEN = ("/health", "/metrics", "/version", "/ping", "/load")
_USAGE = "/v1/sparkedge/usage"


class Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, args: argparse.Namespace, key: str, faults: Faults) -> None:
        super().__init__((args.host, args.port), _Handler)
        self.names: list[str] = args.served_model_name or [args.model_tag]
        self.max_model_len: int = args.max_model_len
        self.has_middleware = bool(args.middleware)
        self.key = key
        self.faults = faults
        self.latest: deque[tuple[str, answers.Json]] = deque(maxlen=8)  # for a test to see what a client sent
        self._counts: Counter[str] = Counter()
        self._lock = threading.Lock()

    def count(self, metric: str, change: int) -> None:
        with self._lock:
            self._counts[metric] += change

    def metrics(self) -> str:
        labels = f'{{engine="0",model_name="{self.names[0]}"}}'
        return "".join(f"vllm:{name}{labels} {self._counts[name]:.1f}\n" for name in _METRICS)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def handle_one_request(self) -> None:
        self.connection.settimeout(_KEEP_ALIVE_SECONDS)
        self.close_connection = True
        with suppress(ConnectionError):
            super().handle_one_request()

    def log_error(self, format: str, *args: object) -> None:
        """An idle connection that times out is not worth a line."""

    def do_GET(self) -> None:
        if self.path == "/standin/requests":
            self._send(200, json.dumps(list(self.server.latest)), "application/json")
            return
        if not self._authorized():
            return
        if self.path == "/health":
            self._send(200, "", "text/plain")
        elif self.path == "/metrics":
            self._send(200, self.server.metrics(), "text/plain; version=0.0.4")
        elif self.path == "/version":
            self._send_json(200, {"version": __version__})
        elif self.path == "/v1/models":
            card = {"object": "model", "owned_by": "vllm", "max_model_len": self.server.max_model_len}
            self._send_json(200, {"object": "list", "data": [{"id": name, **card} for name in self.server.names]})
        elif self.path == _USAGE and self.server.has_middleware:
            self._send_json(200, {"format": 1, "tallies": [], "fault": ""})
        else:
            self._send_json(404, {"detail": "Not Found"})

    def do_PUT(self) -> None:
        choice = self._read_body().decode()
        if self.path != "/standin/fault":
            self._send_json(404, {"detail": "Not Found"})
            return
        try:
            self.server.faults.choose(choice)
            self._send(200, "", "text/plain")
        except ValueError as error:
            self._send(400, str(error), "text/plain")

    def do_POST(self) -> None:
        body = self._read_body()
        if not self._authorized():
            return
        self.path = self.path.partition("?")[0]
        if self.path not in _INFERENCE:
            self._send_json(404, {"detail": "Not Found"})
            return
        self.server.count("num_requests_running", 1)
        try:
            self._infer(json.loads(body))
        except (KeyError, ValueError) as error:
            self._send_json(400, answers.error(400, "BadRequestError", str(error)))
        finally:
            self.server.count("num_requests_running", -1)

    def _infer(self, request: answers.Json) -> None:
        self.server.latest.append((self.path, request))
        model = request.get("model") or self.server.names[0]
        if model not in self.server.names and os.environ.get("VLLM_SKIP_MODEL_NAME_VALIDATION") != "1":
            self._send_json(404, answers.error(404, "NotFoundError", f"The model `{model}` does not exist."))
            return
        model = self.server.names[0]
        self.server.faults.before_answer("top_p" in request)
        dialect = DIALECTS.get(self.path)
        if "input" in request and not dialect:
            self.server.faults.before_token()
            self.server.count("prompt_tokens_total", answers.count_tokens(request["input"]))
            self._send_json(200, answers.embeddings(request, model, self.server.faults))
            return
        generation = answers.Generation(dialect.as_chat(request) if dialect else request, model, self.server.faults)
        if generation.prompt_tokens + generation.tokens > self.server.max_model_len:
            raise ValueError(f"This model's maximum context length is {self.server.max_model_len} tokens.")
        words = self._words(generation)
        if not request.get("stream"):
            self._send_json(200, dialect.whole(generation, words) if dialect else generation.whole(words))
        elif dialect:
            events = dialect.events(generation, words)
            self._stream(f"event: {event['type']}\ndata: {json.dumps(event)}" for event in events)
        else:
            self._stream(f"data: {each}" for each in chain(map(json.dumps, generation.chunks(words)), ["[DONE]"]))

    def _words(self, generation: answers.Generation) -> Iterator[str]:
        for number, word in enumerate(generation.words):
            self.server.faults.before_token()
            self.server.count("prompt_tokens_total", 0 if number else generation.prompt_tokens)
            self.server.count("generation_tokens_total", 1)
            yield word

    def _authorized(self) -> bool:
        key = self.server.key
        is_guarded = self.path not in _OPEN if self.server.has_middleware else self.path.startswith("/v1")
        if key and is_guarded and self.headers["Authorization"] != f"Bearer {key}":
            self._send_json(401, {"error": "Unauthorized"})
            return False
        return True

    def _read_body(self) -> bytes:
        self.connection.settimeout(None)
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:size]
        self.rfile.readline()
        return body

    def _send_json(self, status: int, body: answers.Json) -> None:
        self._send(status, json.dumps(body), "application/json")

    def _send(self, status: int, text: str, content_type: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def _stream(self, events: Iterable[str]) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream; charset=utf-8")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for event in events:
            if "keep_alive" in self.server.faults:
                self._write_chunk(": keep-alive\n\n")
            self._write_chunk(f"{event}\n\n")
        self._write_chunk("")

    def _write_chunk(self, text: str) -> None:
        self.wfile.write(b"%x\r\n%s\r\n" % (len(text.encode()), text.encode()))
