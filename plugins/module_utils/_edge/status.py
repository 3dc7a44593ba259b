"""How the edge is doing, from real requests."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from .._shared.errors import SparkedgeError
from .identity import ledger
from .identity.identity import fingerprint
from .identity.inheritance import own_keyring
from .site import probe, timers
from .site.certificates import describe, is_usable, pem
from .site.layout import Layout, Memory, Record
from .tls import authority, certbot
from .usage import usage


def status(layout: Layout) -> dict[str, Any]:
    record = Record.live(layout)
    damaged = [
        f"{path} is missing, damaged or edited. Run site.yml, which mends it or says what to do."
        for path in dict.fromkeys([*ledger.damaged_files(layout), *_unusable(record)])
    ]
    if record is None or not record.serves_api:
        line = f"{record.domain} has no certificate yet, so it is not served." if record else "The edge is not set up."
        return {"url": None, "serving": False, "certificate_days": None, "problems": damaged, "lines": [line, *damaged]}
    url, days, serving, problems = f"{record.url}/v1", None, False, []
    try:
        days = describe(pem(record.certificate[0])).days_left if record.certificate else None
        problems = certificate_problems(layout, record)
        probe.prove_generation(record)
        expired = days is not None and days < 0
        unanswered = probe.unanswered_names(record, record.options) if record.options and not expired else []
        problems += unanswered
        serving = not expired and not unanswered and probe.is_healthy(record)
        verdict = (
            "serving"
            if serving
            else "up, but its certificate has expired"
            if expired
            else "up, but not every name answers"
            if probe.is_healthy(record)
            else "up, but no engine answers"
        )
    except SparkedgeError as error:
        verdict = f"not serving what is configured ({error}). Run site.yml"
    lines = [f"{url}: {verdict}.", f"Models: {', '.join(backend.name for backend in record.backends)}."]
    if days is not None:
        lines.append(f"Certificate: {days} days left; {_renewal(layout, record)}.")
    if record.options and record.options.usage:
        problems += usage.problems(layout, record)
        if layout.is_system and not timers.is_on(timers.USAGE.unit):
            problems.append(f"{timers.USAGE.unit} is off, so no tokens are collected. Run site.yml.")
    problems += damaged
    keyring, own = own_keyring(layout, is_dispensable=True), [str(layout.local_certificate)]
    return {
        "keys": fingerprint(keyring, record.options) if keyring and record.options else "",
        "authority": authority.identifier(authority.stored(layout)) if record.certificate[:1] == own else "",
        "url": url,
        "serving": serving,
        "certificate_days": days,
        "problems": problems,
        "lines": lines + problems,
        "backends": [backend.to_wire() for backend in record.backends],
        "deployment": Memory.load(layout).deployment,
    }


def _unusable(record: Record | None) -> list[Path]:
    """Timers renew the certificate, so the ledger cannot know it."""
    pair = record.certificate if record else []
    return list(map(Path, pair)) if pair and not is_usable(pair) else []


def certificate_problems(layout: Layout, record: Record) -> list[str]:
    if not record.certificate:
        return []
    path = Path(record.certificate[0])
    from_certbot = path.is_relative_to(layout.letsencrypt)
    advice = {path: "Nothing here renews it: replace edge_nginx_certificate."}
    if from_certbot:
        advice = {path: "Its renewal is overdue. To see why, run on the edge: sudo certbot renew"}
    elif path == layout.local_certificate:
        advice = {
            path: f"Its renewal is overdue. Run site.yml, and see: journalctl -u {timers.CERTIFICATE.name}",
            layout.authority: authority.how_to_replace(layout),
        }
    return [
        f"The certificate {each} expires in {certificate.days_left} days. {fix}"
        for each, fix in advice.items()
        if (certificate := describe(pem(str(each)))).is_running_out(is_renewed=from_certbot)
    ]


def _renewal(layout: Layout, record: Record) -> str:
    path = Path(record.certificate[0])
    if path == layout.local_certificate and timers.is_on(timers.CERTIFICATE.unit):
        return "the edge's own authority renews it"
    if not path.is_relative_to(layout.letsencrypt):
        return "nothing here renews it"
    renewal = "certbot's timer renews it" if any(map(timers.is_on, certbot.TIMERS)) else "nothing here renews it"
    is_staging = certbot.is_staging(certbot.Lineage(layout, path.parent.name).issuer())
    return f"{renewal}; it is a staging one, which no client trusts" if is_staging else renewal
