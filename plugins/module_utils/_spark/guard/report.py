"""The program behind sparkedge-report.service: metrics and the webhook, kept apart from the guard's own loop."""

from __future__ import annotations

import signal
import sys
import time
from pathlib import Path

from ..._shared.copies import read_sound
from ..._shared.errors import SparkedgeError
from ..._shared.files import read_document, write_atomic
from ..._shared.paths import CONFIG, RUNTIME
from .incidents import read_incidents
from .metrics import render_metrics
from .service import ARMED, BAD_SETTINGS, announce_ready, log, read_settings
from .webhook import Webhook

SETTINGS = CONFIG / "report.json"
WEBHOOK_URL = CONFIG / "webhook-url"
STATUS = RUNTIME / "status.json"
PERIOD_S = 10


def main() -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        settings = read_settings(SETTINGS)
        url = WEBHOOK_URL.read_text(encoding="utf-8").strip()
        webhook = Webhook(url) if url else None
    except SparkedgeError as error:
        log("error", str(error))
        return BAD_SETTINGS
    metrics = Path(settings["metrics_dir"], "sparkedge.prom") if settings["metrics_dir"] else None
    try:
        # A first round without the network proves that the folder is writable, and cannot hold up the start.
        report(metrics, None)
        announce_ready("Reporting")
        while True:
            report(metrics, webhook)
            time.sleep(PERIOD_S)
    finally:
        if metrics:
            metrics.unlink(missing_ok=True)  # node_exporter would serve the last figures for ever.


def report(metrics: Path | None, webhook: Webhook | None) -> None:
    incidents = read_incidents()
    undelivered = webhook.deliver(incidents) if webhook else None
    if metrics:
        armed, status = (read_sound(path, read_document) for path in (ARMED, STATUS))
        text = render_metrics(time.time(), armed, status, incidents, undelivered)
        write_atomic(metrics, text)
