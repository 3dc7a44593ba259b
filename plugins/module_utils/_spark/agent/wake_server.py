"""Where the edge asks when a model has no engine up. It holds the request until one serves, and carries none of it."""

from __future__ import annotations

import hmac
import json
import select
import threading
import time
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from ..._shared.model.waking import ENGINE_LOCATION, INSIST_HEADER, MODEL_HEADER, PEEK_HEADER
from .engine import SERVING, known_engines
from .firewall import sync_firewall
from .key import read_key, staged_key
from .pauses import find_pause
from .release import Release, by_name
from .room import note_use
from .settings import Settings, load_settings
from .state import load_state
from .trace import last_start_seconds

POLL_SECONDS = 0.1
UNMEASURED_START_SECONDS = 60
RETRY_SECONDS = 60  # where nobody knows when the model will be back


class Wishes:
    """The models that requests have asked for, the earliest first. A wish outlasts the requests that made it."""

    def __init__(self) -> None:
        self.arrived = threading.Event()
        self.starting = ""  # the model that the supervisor is starting
        self._models: dict[str, None] = {}  # a set that keeps its order

    def add(self, model: str) -> None:
        self._models.setdefault(model)
        self.arrived.set()

    def drop(self, model: str) -> None:
        self._models.pop(model, None)

    def models(self) -> list[str]:
        return list(self._models)


class WakeServer(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, wishes: Wishes, address: tuple[str, int]) -> None:
        super().__init__(address, _Handler)
        self.wishes = wishes
        self.waiting: set[object] = set()
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    server: WakeServer
    timeout = 5

    def do_GET(self) -> None:
        settings, release = load_settings(), self._release()
        if not (settings and self._has_key()):
            self._reply(HTTPStatus.UNAUTHORIZED)
        elif release is None:
            self._reply(HTTPStatus.NOT_FOUND)  # The edge then asks the next Spark.
        elif self.headers[PEEK_HEADER] and not self._has_given_up(release, settings):
            self._reply(HTTPStatus.OK if self.path == "/health" else HTTPStatus.NO_CONTENT)
        elif len(self.server.waiting) >= settings.wake_requests:
            self.server.wishes.add(release.name)
            self._refuse_for_now(release, "Too many requests are waiting for")
        else:
            self.server.waiting.add(self)
            try:
                self._wait(release, settings)
            finally:
                self.server.waiting.discard(self)

    def _wait(self, release: Release, settings: Settings) -> None:
        deadline = time.monotonic() + settings.wake_seconds
        while not any(engine.stage == SERVING and engine.name == release.name for engine in known_engines()):
            # A change may have given the name to another model meanwhile.
            if (found := self._release()) is None:
                return self._reply(HTTPStatus.NOT_FOUND)
            release = found
            if self._passes_on(release, settings):
                return self._reply(HTTPStatus.NOT_FOUND)
            if pause := find_pause(release.name):
                return self._refuse("model_paused", pause.message, RETRY_SECONDS)
            if self._has_given_up(release, settings):
                return self._refuse("engine_unavailable", f"{release.name} fails to start.", RETRY_SECONDS)
            self.server.wishes.add(release.name)
            if time.monotonic() > deadline:
                return self._refuse_for_now(release, "The request has waited too long for")
            if select.select([self.connection], [], [], POLL_SECONDS)[0]:
                return None  # The client has gone.
        if pause := find_pause(release.name):
            return self._refuse("model_paused", pause.message, RETRY_SECONDS)
        note_use(release.name)
        sync_firewall(settings)  # Its port opens a moment after its record says so.
        return self._reply(HTTPStatus.OK, {"X-Accel-Redirect": ENGINE_LOCATION})

    def _release(self) -> Release | None:
        """By the model to which the edge routes, or if that has been replaced, by the name that the client used."""
        model, _, name = (self.headers[MODEL_HEADER] or "").partition(" ")
        current = {key: one for key, one in by_name(load_state().current).items() if one.entry.enabled}
        named = (one for one in current.values() if name in (*one.entry.served_names, *one.entry.adapters))
        return current.get(model) or next(named, None)

    def _has_key(self) -> bool:
        """While the key changes, the edge sends all that it has."""
        sent = (self.headers["Authorization"] or "").split()[1:]
        own = filter(None, (read_key(), staged_key()))
        return any(hmac.compare_digest(key.encode(), one.encode()) for key in own for one in sent)

    def _passes_on(self, release: Release, settings: Settings) -> bool:
        """Its restarts may take minutes, and the edge has another Spark to ask. It insists if none will do."""
        if release.name not in settings.replicated or self.headers[INSIST_HEADER]:
            return False
        return bool(find_pause(release.name) or self._failures(release))

    def _has_given_up(self, release: Release, settings: Settings) -> bool:
        is_starting = any(engine.name == release.name for engine in known_engines())
        return not is_starting and settings.has_given_up(self._failures(release))

    def _failures(self, release: Release) -> int:
        """Less a start that is under way, which is on record as failed until it has succeeded."""
        was_starting = self.server.wishes.starting
        counted = load_state().failures.get(release.name, 0)
        return max(0, counted - (release.name in (was_starting, self.server.wishes.starting)))

    def _refuse_for_now(self, release: Release, cause: str) -> None:
        began = next((engine.since for engine in known_engines() if engine.name == release.name), time.time())
        left = began + (last_start_seconds(release.name) or UNMEASURED_START_SECONDS) - time.time()
        self._refuse("model_starting", f"{cause} {release.name}, which is being started. See Retry-After.", left)

    def _refuse(self, code: str, message: str, retry_seconds: float) -> None:
        error = {"message": message, "type": "server_error", "param": None, "code": code}
        headers = {"Retry-After": str(max(1, round(retry_seconds))), "Content-Type": "application/json"}
        self._reply(HTTPStatus.SERVICE_UNAVAILABLE, headers, json.dumps({"error": error}).encode())

    def _reply(self, status: HTTPStatus, headers: dict[str, str] | None = None, body: bytes = b"") -> None:
        self.send_response(status)
        for name, value in {**(headers or {}), "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object, **__: object) -> None:
        """The edge logs every request."""
