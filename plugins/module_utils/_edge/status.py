"""How the edge is doing, from real requests."""

from __future__ import annotations

from typing import Any

from .._errors import SparkedgeError
from . import probe
from .certbot import timer_is_on
from .certificates import describe, pem
from .layout import Layout, Record


def status(layout: Layout) -> dict[str, Any]:
    record = Record.live(layout)
    if record is None or not record.certificate:
        line = f"{record.domain} has no certificate yet, so it is not served." if record else "The edge is not set up."
        return {"url": None, "serving": False, "certificate_days": None, "lines": [line]}
    url, days, serving = f"{record.url}/v1", None, False
    try:
        days = describe(pem(record.certificate[0])).days_left
        probe.prove_generation(record)
        serving = days >= 0 and probe.is_healthy(record)
        verdict = (
            "serving" if serving else "up, but its certificate has expired" if days < 0 else "up, but no engine answers"
        )
    except SparkedgeError as error:
        verdict = f"not serving what is configured ({error}). Run site.yml"
    lines = [f"{url}: {verdict}.", f"Models: {', '.join(backend.name for backend in record.backends)}."]
    if days is not None:
        from_certbot = record.certificate[0].startswith(f"{layout.letsencrypt}/")
        renewal = "certbot's timer renews it" if from_certbot and timer_is_on() else "nothing here renews it"
        lines.append(f"Certificate: {days} days left; {renewal}.")
    return {"url": url, "serving": serving, "certificate_days": days, "lines": lines}
