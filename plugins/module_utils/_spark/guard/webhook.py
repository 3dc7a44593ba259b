"""Tell a webhook of each incident: in order, at least once, and across outages and reboots."""

from __future__ import annotations

import base64
import re
import socket
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ..._shared.copies import read_sound
from ..._shared.errors import SparkedgeError
from ..._shared.files import read_document, write_document
from ..._shared.http import Endpoint, NoAnswer
from ..._shared.paths import STATE
from .incidents import Incident
from .service import log

DELIVERED = STATE / "webhook.json"
TIMEOUT_S = 10


class Webhook:
    """Its URL is a secret, so no message quotes any part of it."""

    def __init__(self, url: str, delivered: Path = DELIVERED) -> None:
        try:
            parts = urlsplit(url)
            usable = re.fullmatch(r"https?://[!-~]+", url, re.IGNORECASE) and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable:
            raise SparkedgeError("spark_guard_webhook_url is not a URL. Give one like https://host/path, in ASCII.")
        login, _, address = parts.netloc.rpartition("@")
        self._endpoint = Endpoint(f"{parts.scheme}://{address}", timeout=TIMEOUT_S)
        self._path = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        self._headers = (
            {"Authorization": f"Basic {base64.b64encode(unquote(login).encode()).decode()}"} if login else {}
        )
        self._delivered = delivered
        self._complaint = ""

    def deliver(self, incidents: Sequence[Incident]) -> int:
        """Send those that have not been sent. Returns how many still wait."""
        # Each incident is ticked off by itself, since "everything after time T" fails when the clock is set back.
        known = {incident.time for incident in incidents}
        if not self._delivered.exists():  # A new webhook wants no history.
            write_document(self._delivered, {"times": sorted(known)})
            return 0
        # With a damaged record all are sent again, so that none is lost.
        done = known.intersection((read_sound(self._delivered, read_document) or {}).get("times", ()))
        for incident in incidents:
            if incident.time not in done:
                if not self._accepts(incident):
                    break
                done.add(incident.time)
                write_document(self._delivered, {"times": sorted(done)})
        return len(known - done)

    def _accepts(self, incident: Incident) -> bool:
        host = socket.gethostname()
        fields = {
            "time": incident.time,
            "kind": incident.kind,
            "subject": incident.subject,
            "summary": incident.summary,
        }
        body = {"format": 1, "text": f"{host}: {incident.summary}", "host": host, **fields}
        try:
            status = self._endpoint.request(self._path, body, self._headers).status
            complaint = "" if 200 <= status < 300 else f"answered {status}"
        except NoAnswer as error:
            complaint = f"gave no answer ({type(error.__cause__).__name__})"
        if complaint not in ("", self._complaint):
            log("warning", f"The webhook {complaint}. The incident is kept and will be sent again.")
        self._complaint = complaint
        return not complaint
